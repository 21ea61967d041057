# `./dev package` builds these against the packages. Here they are kept in step with the library.
millrace_add_program(minimal-host SOURCES minimal_host.cpp LINK millrace::core)
add_test(NAME "package: the minimal host" COMMAND minimal-host)

add_test(NAME "package: every file names the same version" COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION}
         -P ${CMAKE_CURRENT_SOURCE_DIR}/same_version.cmake WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

millrace_add_program(consumer SOURCES ${PROJECT_SOURCE_DIR}/test_package/consumer.cpp)
get_property(components GLOBAL PROPERTY MILLRACE_COMPONENTS)
foreach(component IN LISTS components)
  string(TOUPPER ${component} name)
  target_link_libraries(consumer PRIVATE millrace::${component})
  target_compile_definitions(consumer PRIVATE WITH_${name})
endforeach()
add_test(NAME "package: the consumer" COMMAND consumer)
