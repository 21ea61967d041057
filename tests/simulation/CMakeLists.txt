if(NOT MILLRACE_RECORDS)
  return()
endif()

millrace_add_tests(simulation
  SOURCES
    faulty_disk.cpp
    file_feed.cpp
    inlet_feed.cpp
    interleaver.cpp
    live_change_test.cpp
    moody_far_side.cpp
    omitted_sync_test.cpp
    promises.cpp
    receipt_feed.cpp
    record_chain.cpp
    seams.cpp
    simulation.cpp
    simulation_test.cpp
    world.cpp
  LINK millrace::records millrace::testing)
target_include_directories(simulation_tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
set_target_properties(simulation_tests PROPERTIES MILLRACE_OPTIMIZED ON)

# The linker redirects every function for which seams.cpp has a replacement.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS seams.cpp)
file(READ seams.cpp seams)
string(REGEX MATCHALL "\n[a-z0-9_:]+ __wrap_[A-Za-z0-9_]+" replacements "${seams}")
list(TRANSFORM replacements REPLACE "^.* __wrap_" "LINKER:--wrap=")
target_link_options(simulation_tests PRIVATE ${replacements})

add_test(NAME "simulation: leaving out any sync is caught" COMMAND simulation_tests "leaving out any sync is caught")
set_tests_properties("simulation: leaving out any sync is caught" PROPERTIES COST 10 LABELS slow)
