if(NOT (MILLRACE_KAFKA AND MILLRACE_RECORDS))
  return()
endif()

millrace_require(RdKafka simdjson)

millrace_add_program(bare-loop SOURCES bare_loop.cpp bare_parser.cpp LINK millrace_needs::RdKafka millrace_needs::simdjson)

find_package(CLI11 REQUIRED)

millrace_add_program(log-steps SOURCES log_steps.cpp LINK millrace::records CLI11::CLI11)

millrace_add_library(lock-timer MODULE lock_timer.cpp)
set_target_properties(lock-timer PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(lock-timer PRIVATE ${CMAKE_DL_LIBS})
