find_package(doctest 2.4 CONFIG QUIET)
if(NOT TARGET doctest::doctest)
  rocelab_fetch_headers(doctest doctest::doctest .
    GIT_REPOSITORY https://github.com/doctest/doctest.git GIT_TAG v2.4.11 GIT_SHALLOW ON)
endif()

# Parsing the headers is most of a test file's cost, so each folder compiles as one unit.
file(GLOB suites CONFIGURE_DEPENDS */*.cpp)
add_executable(rocelab_tests main.cpp simulate.cpp ${suites})
set_target_properties(rocelab_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${suite} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_include_directories(rocelab_tests PRIVATE .)
target_compile_definitions(rocelab_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(rocelab_tests PRIVATE rocelab::rocelab rocelab_warnings doctest::doctest)
# The solver runs for long enough to repay optimising; the tests themselves do not.
set_source_files_properties(simulate.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_test(NAME examples_and_closed_forms COMMAND rocelab_tests --test-suite-exclude=properties)
add_test(NAME properties COMMAND rocelab_tests --test-suite=properties)
