if(NOT (MILLRACE_RECORDS AND TARGET sample_logs))
  return()
endif()

find_package(benchmark REQUIRED)

millrace_add_program(records-benchmark
  SOURCES records_benchmark.cpp
  LINK millrace::records sample_logs benchmark::benchmark_main)
configure_file(${PROJECT_SOURCE_DIR}/examples/log_pipeline/log.avsc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/log.avsc COPYONLY)
target_include_directories(records-benchmark PRIVATE ${PROJECT_SOURCE_DIR}/examples/log_pipeline)

if(TARGET millrace::script)
  millrace_add_program(script-benchmark SOURCES script_benchmark.cpp LINK millrace::script benchmark::benchmark_main)
endif()
