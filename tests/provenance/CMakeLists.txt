millrace_add_tests(provenance_store
  SOURCES conformance_test.cpp encoding_test.cpp field_scanner_test.cpp key_file_test.cpp properties_test.cpp
          query_property_test.cpp recovery_test.cpp settings_test.cpp
  LINK millrace::testing)
target_include_directories(provenance_store_tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)

millrace_add_tests(provenance SOURCES engine_test.cpp questions_test.cpp story_test.cpp LINK millrace::testing)

if(TARGET custom-repository)
  millrace_add_sources(provenance_tests example_test.cpp)
  target_link_libraries(provenance_tests PRIVATE sqlite_repository)
  add_test(NAME "provenance: the example draws a lineage"
    COMMAND custom-repository ${CMAKE_CURRENT_BINARY_DIR}/custom_repository)
  set_tests_properties("provenance: the example draws a lineage" PROPERTIES
    PASS_REGULAR_EXPRESSION "RECEIVE.*FORK.*SEND.*FORK.*SEND.*dashed")
endif()

if(TARGET millrace AND TARGET log-pipeline)
  millrace_add_python_tests("provenance: the tool" tool_test.py)
endif()
