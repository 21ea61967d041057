if(NOT MILLRACE_MONITOR)
  return()
endif()

millrace_add_tests(monitor SOURCES api_test.cpp safety_test.cpp LINK millrace::monitor millrace::testing)
target_include_directories(monitor_tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)

if(NOT (TARGET millrace AND MILLRACE_FLOWS AND MILLRACE_HTTP AND MILLRACE_KAFKA))
  return()
endif()

millrace_add_program(wide-flow SOURCES wide_flow.cpp LINK millrace::monitor)

# These need Node.js, Chromium, Graphviz and promtool, which `./dev test` installs.
foreach(name IN ITEMS clients history kafka_page page)
  add_test(NAME "monitor: the ${name}" COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.mjs)
  set_tests_properties("monitor: the ${name}" PROPERTIES TIMEOUT 300 COST 10 LABELS server
    ENVIRONMENT MILLRACE_BIN=$<TARGET_FILE_DIR:wide-flow>)
endforeach()
