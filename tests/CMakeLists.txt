find_package(Catch2 REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(Catch)

# Optimizing the tests' own code takes many times longer than it saves.
add_compile_options($<$<NOT:$<BOOL:$<TARGET_PROPERTY:MILLRACE_OPTIMIZED>>>:-O0>)

add_library(test_support STATIC support/main.cpp)
millrace_configure_target(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC Catch2::Catch2)

add_library(c11_threads OBJECT support/c11_threads.cpp)
millrace_configure_target(c11_threads)

# CTest starts one real Kafka broker before the first test that needs it, and stops it after the last.
set(broker_script ${PROJECT_SOURCE_DIR}/tools/kafka/broker)
set(broker_directory ${PROJECT_BINARY_DIR}/broker)
add_test(NAME "start Kafka" COMMAND ${broker_script} start ${broker_directory})
add_test(NAME "stop Kafka" COMMAND ${broker_script} stop ${broker_directory})
set_tests_properties("start Kafka" PROPERTIES FIXTURES_SETUP kafka COST 30 LABELS server)
set_tests_properties("stop Kafka" PROPERTIES FIXTURES_CLEANUP kafka LABELS server)

# millrace_add_tests(<name> SOURCES <source>... LINK <library>... [LABELS <label>...] [PROPERTIES <name> <value>...])
# `./dev test --quick` leaves out the labels "slow", "server" and "broker". Tests with the last find the Kafka broker's
# addresses in the directory that MILLRACE_BROKER names, and also run under the thread sanitizer.
function(millrace_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "SOURCES;LINK;LABELS;PROPERTIES")
  millrace_add_program(${name}_tests SOURCES ${tests_SOURCES} LINK test_support ${tests_LINK})
  if(tests_LABELS)
    list(APPEND tests_PROPERTIES LABELS ${tests_LABELS})
  endif()
  if("broker" IN_LIST tests_LABELS)
    list(APPEND tests_PROPERTIES COST 5 FIXTURES_REQUIRED kafka ENVIRONMENT MILLRACE_BROKER=${broker_directory})
  endif()
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: " PROPERTIES TIMEOUT 300 ${tests_PROPERTIES})
endfunction()

# millrace_add_python_tests(<name> <file> [CLASS <test case>] [PROPERTIES <name> <value>...])
# They share log_pipeline/harness.py, and the servers in sinks. They are the long ones, so their cost starts them first.
function(millrace_add_python_tests name file)
  # They start the programs themselves, and so with no emulator.
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 2 tests "" "CLASS" "PROPERTIES")
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${file} --verbose ${tests_CLASS})
  set(environment MILLRACE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} MILLRACE_BROKER=${broker_directory}
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/log_pipeline:${PROJECT_SOURCE_DIR}/tests/sinks)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 COST 10 ENVIRONMENT "${environment}" ${tests_PROPERTIES})
endfunction()

millrace_add_folders(.)
