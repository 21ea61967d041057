# It reads only the sources, which are the same in every build.
if(NOT MILLRACE_SANITIZED)
  millrace_add_python_tests("layers: includes point one way" layers_test.py)
endif()
