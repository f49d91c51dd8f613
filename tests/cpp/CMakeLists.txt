find_package(doctest 2.4 CONFIG QUIET)
if(NOT TARGET doctest::doctest)
  rocelab_fetch_headers(doctest doctest::doctest .
    GIT_REPOSITORY https://github.com/doctest/doctest.git GIT_TAG v2.4.11 GIT_SHALLOW ON)
endif()

# The solver runs for long enough to repay optimising; the tests themselves do not. As an object
# library it is linked first, so its copies of inline functions are the ones kept.
add_library(rocelab_test_solver OBJECT simulate.cpp)
target_compile_options(rocelab_test_solver PRIVATE -O1)
target_link_libraries(rocelab_test_solver PRIVATE rocelab::rocelab rocelab_warnings doctest::doctest)

# Parsing the headers is most of a test file's cost, so each folder compiles as one unit.
file(GLOB suites CONFIGURE_DEPENDS */*.cpp)
add_executable(rocelab_tests main.cpp $<TARGET_OBJECTS:rocelab_test_solver> ${suites})
set_target_properties(rocelab_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${suite} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_include_directories(rocelab_tests PRIVATE .)
target_compile_definitions(rocelab_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(rocelab_tests
  PRIVATE rocelab::rocelab Eigen3::Eigen Threads::Threads rocelab_warnings doctest::doctest)

add_test(NAME examples_and_closed_forms COMMAND rocelab_tests --test-suite-exclude=properties)
add_test(NAME properties COMMAND rocelab_tests --test-suite=properties)
