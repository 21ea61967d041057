millrace_add_tests(expression ONE_THREAD SOURCES language_test.cpp processors_test.cpp LINK millrace::testing)

if(MILLRACE_RECORDS)
  millrace_add_tests(record_paths ONE_THREAD READS_CORPUS
    SOURCES corpus_test.cpp record_path_test.cpp
    LINK millrace::records millrace::testing)
endif()

if(MILLRACE_RECORDS AND TARGET millrace)
  millrace_add_python_tests(eval_command eval_test.py)
endif()
