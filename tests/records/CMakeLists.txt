if(NOT MILLRACE_RECORDS)
  return()
endif()

millrace_add_tests(records ONE_THREAD
  SOURCES csv_test.cpp json_test.cpp schema_test.cpp text_test.cpp
  LINK millrace::records)

millrace_add_tests(record_values ONE_THREAD
  SOURCES comparison_test.cpp grok_test.cpp syslog_test.cpp time_test.cpp
  LINK millrace::records millrace::testing)

millrace_add_tests(record_model ONE_THREAD
  SOURCES binary_format_test.cpp logical_types_test.cpp typed_schema_test.cpp
  LINK millrace::records millrace::testing)

millrace_add_tests(record_step SOURCES record_step_test.cpp LINK millrace::records millrace::testing)

millrace_add_tests(fusion SOURCES fusion_property_test.cpp fusion_test.cpp LINK millrace::records millrace::testing)

millrace_add_tests(record_processors ONE_THREAD READS_CORPUS
  SOURCES boundaries_test.cpp corpus_test.cpp json_schema_test.cpp processors_test.cpp
  LINK millrace::records millrace::testing)
