if(NOT (MILLRACE_KAFKA AND MILLRACE_RECORDS AND MILLRACE_SCRIPT AND MILLRACE_MONITOR))
  return()
endif()

find_package(CLI11 REQUIRED)
millrace_require(fmt RdKafka simdjson)

millrace_add_library(sample_logs STATIC sample_logs.cpp)
target_link_libraries(sample_logs PRIVATE millrace_needs::fmt)

millrace_add_program(generate-logs SOURCES generate_logs.cpp LINK sample_logs CLI11::CLI11)
millrace_add_program(check-logs SOURCES check_logs.cpp LINK sample_logs millrace_needs::simdjson)

millrace_add_library(log_job STATIC flow.cpp parsing.cpp shown_options.cpp)
target_link_libraries(log_job PUBLIC millrace::kafka millrace::monitor millrace::records millrace::script PRIVATE millrace_needs::fmt)

millrace_add_program(log-pipeline SOURCES command_line.cpp main.cpp LINK log_job CLI11::CLI11 millrace_needs::fmt)
millrace_add_program(log-pipeline-demo SOURCES demo.cpp demo_broker.cpp
  LINK log_job sample_logs millrace_needs::RdKafka millrace_needs::fmt)
