if(NOT (MILLRACE_RECORDS AND TARGET millrace_repair) OR MILLRACE_THREAD_SANITIZER)
  return()
endif()

millrace_add_library(fuzz_targets STATIC
  avro_targets.cpp expression_targets.cpp state_targets.cpp targets.cpp text_targets.cpp)
set_target_properties(fuzz_targets PROPERTIES MILLRACE_OPTIMIZED "${MILLRACE_FUZZER}")
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC millrace::records millrace::testing millrace_repair)

millrace_add_tests(fuzz ONE_THREAD SOURCES targets_test.cpp LINK fuzz_targets)

# Without libFuzzer it is still compiled, so that it stays in step.
millrace_add_library(fuzz_entry OBJECT entry.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(MILLRACE_FUZZER)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry -fsanitize=fuzzer)
endif()
