millrace_add_tests(settings ONE_THREAD READS_CORPUS SOURCES properties_test.cpp LINK millrace::core)
