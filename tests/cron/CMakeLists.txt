millrace_require(cctz)

millrace_add_tests(cron ONE_THREAD SOURCES cron_test.cpp LINK millrace::core millrace_needs::cctz)
target_include_directories(cron_tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
