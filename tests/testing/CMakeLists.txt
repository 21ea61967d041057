millrace_add_tests(testing ONE_THREAD SOURCES rig_test.cpp simulated_disk_test.cpp LINK millrace::testing)
