if(NOT (TARGET log-pipeline AND TARGET bare-loop))
  return()
endif()

foreach(subject IN ITEMS files inputs readme disk formats)
  millrace_add_python_tests("log-pipeline: ${subject}" ${subject}_test.py)
endforeach()
foreach(class IN ITEMS OneNodeTest ThreeNodesTest)
  millrace_add_python_tests("log-pipeline: ${class}" kafka_test.py CLASS ${class}
    PROPERTIES COST 20 LABELS server FIXTURES_REQUIRED kafka)
endforeach()
