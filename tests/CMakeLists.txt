find_package(Catch2 REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(Catch)

# Optimizing the tests' own code takes many times longer than it saves.
add_compile_options($<$<NOT:$<BOOL:$<TARGET_PROPERTY:MILLRACE_OPTIMIZED>>>:-O0>)

millrace_add_library(test_support STATIC support/main.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC Catch2::Catch2)

millrace_add_library(c11_threads OBJECT support/c11_threads.cpp)

# CTest starts one real Kafka broker before the first test that needs it, and stops it after the last.
set(broker_script ${PROJECT_SOURCE_DIR}/tools/kafka/broker)
set(broker_directory ${PROJECT_BINARY_DIR}/broker)
add_test(NAME "start Kafka" COMMAND ${broker_script} start ${broker_directory})
add_test(NAME "stop Kafka" COMMAND ${broker_script} stop ${broker_directory})
set_tests_properties("start Kafka" PROPERTIES FIXTURES_SETUP kafka COST 30 LABELS server)
set_tests_properties("stop Kafka" PROPERTIES FIXTURES_CLEANUP kafka LABELS server)

# millrace_add_tests(<name> [ONE_THREAD] [READS_CORPUS] SOURCES <source>... LINK <library>... [LABELS <label>...]
#                    [PROPERTIES <name> <value>...])
# `./dev test --quick` leaves out the labels "slow", "server" and "broker". Tests with the last find the Kafka broker's
# addresses in the directory that MILLRACE_BROKER names, and also run under the thread sanitizer.
# ONE_THREAD says of them all what the tag [one thread] says of one: see support/main.cpp.
function(millrace_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "ONE_THREAD;READS_CORPUS" "" "SOURCES;LINK;LABELS;PROPERTIES")
  set(target ${name}_tests)
  millrace_add_program(${target} SOURCES ${tests_SOURCES} LINK test_support ${tests_LINK})
  # The linker keeps the first copy of each template, and the library's copies are the optimized ones.
  target_link_options(${target} PRIVATE $<TARGET_LINKER_FILE:millrace_core>)
  if(tests_ONE_THREAD AND MILLRACE_THREAD_SANITIZER)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()

  set(properties TIMEOUT 300 ${tests_PROPERTIES})
  if(tests_LABELS)
    list(APPEND properties LABELS ${tests_LABELS})
  endif()
  if(tests_ONE_THREAD)
    list(APPEND properties ENVIRONMENT MILLRACE_ONE_THREAD=1)
  endif()
  if(tests_READS_CORPUS)
    list(APPEND properties WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()

  if("broker" IN_LIST tests_LABELS)
    list(APPEND properties COST 5 FIXTURES_REQUIRED kafka ENVIRONMENT MILLRACE_BROKER=${broker_directory})
  elseif(MILLRACE_SANITIZED)
    # A sanitizer takes longer to start than most tests take to run, so they share a process. The largest go first.
    add_test(NAME ${name} COMMAND ${target} "~[.]$<$<BOOL:${MILLRACE_THREAD_SANITIZER}>:~[one thread]>")
    list(LENGTH tests_SOURCES size)
    math(EXPR cost "${size} + 3")
    set_tests_properties(${name} PROPERTIES COST ${cost} ${properties} TIMEOUT 900)
    return()
  elseif(tests_READS_CORPUS)
    list(APPEND properties SKIP_REGULAR_EXPRESSION "skipped:")
  endif()
  catch_discover_tests(${target} TEST_PREFIX "${name}: " PROPERTIES ${properties})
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
