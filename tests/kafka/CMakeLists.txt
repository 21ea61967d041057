if(NOT MILLRACE_KAFKA)
  return()
endif()

millrace_require(RdKafka)

millrace_add_library(test_cluster STATIC cluster.cpp)
target_include_directories(test_cluster PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_cluster PUBLIC millrace_needs::RdKafka)

millrace_add_program(kafka-probe SOURCES kafka_probe.cpp LINK test_cluster)

millrace_add_tests(kafka SOURCES ledger_test.cpp mock_test.cpp offset_ranges_test.cpp LINK millrace::kafka test_cluster)
target_include_directories(kafka_tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)

millrace_add_tests(kafka_server
  SOURCES group_test.cpp messages_test.cpp refusal_test.cpp set_aside_test.cpp stored_test.cpp topics_test.cpp
  LINK millrace::kafka millrace::testing test_cluster LABELS broker)
if(MILLRACE_RECORDS)
  millrace_add_sources(kafka_server_tests windows_test.cpp)
  target_link_libraries(kafka_server_tests PRIVATE millrace::records)
endif()

if(NOT BUILD_SHARED_LIBS)
  millrace_add_tests(kafka_closing SOURCES closing_test.cpp LINK millrace::kafka test_cluster LABELS broker)
  target_link_options(kafka_closing_tests PRIVATE LINKER:--wrap=rd_kafka_rebalance_protocol)
endif()
