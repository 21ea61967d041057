if(NOT MILLRACE_RECORDS)
  return()
endif()

millrace_add_tests(avro ONE_THREAD SOURCES avro_test.cpp LINK millrace::records millrace::testing)
millrace_add_program(avro-convert SOURCES avro_convert.cpp LINK millrace::records)
millrace_add_python_tests("avro: random schemas beside fastavro" interop_test.py PROPERTIES LABELS slow)

if(TARGET millrace AND TARGET log-pipeline AND MILLRACE_FLOWS AND MILLRACE_HTTP)
  millrace_add_python_tests("avro: the flows" flows_test.py PROPERTIES LABELS server FIXTURES_REQUIRED kafka)
endif()
