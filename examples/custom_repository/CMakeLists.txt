find_package(SQLite3 REQUIRED)

millrace_add_library(sqlite_repository STATIC sqlite_repository.cpp)
target_include_directories(sqlite_repository PUBLIC .)
target_link_libraries(sqlite_repository PUBLIC millrace::core SQLite::SQLite3)

millrace_add_program(custom-repository SOURCES main.cpp LINK sqlite_repository)
