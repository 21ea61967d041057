# How this project's targets are declared. Every flag is private to its target, so a host that adds this directory
# keeps its own.

include(${CMAKE_CURRENT_LIST_DIR}/MillraceDependencies.cmake)

# millrace_require(<dependency>...) defines millrace_needs::<dependency> for each, or stops.
function(millrace_require)
  foreach(name IN LISTS ARGN)
    millrace_find_dependency(${name})
    if(NOT TARGET millrace_needs::${name})
      message(FATAL_ERROR
        "millrace: the library ${name} was not found. Install it, or turn off what needs it: see docs/installing.md")
    endif()
  endforeach()
endfunction()

function(millrace_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wnon-virtual-dtor)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports overlaps and overflows inside std::string that cannot happen.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-stringop-overflow -Wno-stringop-overread)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
    # It takes every source of a unity build for a header.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang 19 reports the deprecated call inside libstdc++'s std::stable_sort.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations -Wthread-safety)
  endif()
  # Under the sanitizers, optimising costs more time than it saves, except where the tests spend theirs.
  if(MILLRACE_SANITIZED AND NOT target MATCHES "^millrace_(core|records|testing)$")
    target_compile_options(${target} PRIVATE -O0)
  endif()
  if(MILLRACE_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# A unity build compiles the sources of one folder together, so a new file changes no other folder's batch. CMake's own
# batches hold absolute paths, and these do not, so the compiler's cache serves any checkout without preprocessing.
function(millrace_add_sources target)
  if(NOT CMAKE_UNITY_BUILD)
    target_sources(${target} PRIVATE ${ARGN})
    return()
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} batch)
    get_target_property(includes ${target} MILLRACE_BATCH_${batch})
    if(NOT includes)
      set(file ${CMAKE_CURRENT_BINARY_DIR}/Unity/${target}.${batch}.cpp)
      file(GENERATE OUTPUT ${file} CONTENT "$<TARGET_PROPERTY:${target},MILLRACE_BATCH_${batch}>")
      target_sources(${target} PRIVATE ${file})
    endif()
    set_property(TARGET ${target} APPEND_STRING PROPERTY MILLRACE_BATCH_${batch} "#include \"${source}\"\n")
  endforeach()
endfunction()

# millrace_add_sources_in(<target> <folder>...) adds all the sources in and below each folder.
function(millrace_add_sources_in target)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  millrace_add_sources(${target} ${sources})
endfunction()

# millrace_add_component(<name> FOLDERS <folder>... [BASE <component>] [LINKS <dependency>...] [READS <dependency>...])
# declares the library millrace::<name>. Of what it READS it needs only the headers, so hosts need not have that.
function(millrace_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 component "" "BASE" "FOLDERS;LINKS;READS")
  set(target millrace_${name})
  add_library(${target})
  millrace_add_sources_in(${target} ${component_FOLDERS})
  add_library(millrace::${name} ALIAS ${target})
  set_property(GLOBAL APPEND PROPERTY MILLRACE_COMPONENTS ${name})
  millrace_configure_target(${target})
  # Source stays compatible from release to release, but binaries do not.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib)

  millrace_public_headers(${name} headers)
  target_sources(${target} PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})

  if(component_BASE)
    target_link_libraries(${target} PUBLIC millrace::${component_BASE})
  endif()
  millrace_require(${component_LINKS} ${component_READS})
  list(TRANSFORM component_LINKS PREPEND millrace_needs::)
  list(TRANSFORM component_READS REPLACE ".+" "$<BUILD_INTERFACE:millrace_needs::\\0>")
  target_link_libraries(${target} PRIVATE ${component_LINKS} ${component_READS})
endfunction()

# A component's headers are <name>.hpp and the folder <name>. The core has all that are left.
function(millrace_public_headers name result)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
  if(name STREQUAL core)
    list(FILTER headers EXCLUDE REGEX "/include/millrace/(records|script|kafka|cluster|http|sql|flows|monitor|testing)[./]")
  else()
    list(FILTER headers INCLUDE REGEX "/include/millrace/${name}[./]")
  endif()
  set(${result} ${headers} PARENT_SCOPE)
endfunction()

# millrace_add_program(<name> SOURCES <source>... LINK <library>...)
function(millrace_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LINK")
  add_executable(${name})
  millrace_add_sources(${name} ${program_SOURCES})
  millrace_configure_target(${name})
  target_link_libraries(${name} PRIVATE ${program_LINK})
  if(MILLRACE_THREAD_SANITIZER)
    target_link_libraries(${name} PRIVATE c11_threads)
  endif()
endfunction()

# millrace_add_library(<name> <kind> <source>...) is for the tests, examples and benchmarks.
function(millrace_add_library name kind)
  add_library(${name} ${kind})
  millrace_add_sources(${name} ${ARGN})
  millrace_configure_target(${name})
endfunction()

# millrace_add_folders(<parent>) adds each folder under <parent> that has a CMakeLists.txt.
function(millrace_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
