find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# Link-time optimisation would only slow the build: the solver is one translation unit.
set(glue box.cpp calls.cpp check.cpp components.cpp controller_class.cpp controller_compiled.cpp
  fluid.cpp formatting.cpp headroom.cpp link.cpp module.cpp nic_components.cpp qos.cpp replay.cpp
  resolve.cpp result.cpp scenario.cpp settings.cpp simulation.cpp survey.cpp switch_components.cpp
  trace.cpp uet_components.cpp csv.cpp huge_pages.cpp)
pybind11_add_module(_core NO_EXTRAS library.cpp bottleneck_solver.cpp ${glue})
target_link_libraries(_core PRIVATE rocelab::rocelab Eigen3::Eigen rocelab_warnings)
# A fused multiply-add rounds differently, and one seed should give one result on any processor.
target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-ffp-contract=off>)
# The glue compiles as one unit, beside the solver.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${glue} PROPERTIES UNITY_GROUP glue)
target_compile_options(_core PRIVATE -O1)
# GCC would pack a packet's two words into a vector register, and unpack them at each use.
set_source_files_properties(library.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;$<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>")
# The fluid model has no seed, and its vector code gains much from fusing.
set_source_files_properties(bottleneck_solver.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;$<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-ffp-contract=fast>")
install(TARGETS _core DESTINATION rocelab)

# All that a controller library includes, for `rocelab.get_include()`.
foreach(header c/controller.h cc/plugin.hpp cc/detail/controller_role.hpp
    cc/detail/controller_table.hpp core/qp_info.hpp core/detail/hooks.hpp core/detail/ticks.hpp)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${PROJECT_SOURCE_DIR}/include/rocelab/${header}
    DESTINATION rocelab/include/rocelab/${folder})
endforeach()

# The type stubs of the settings come from the module's tables of fields. An editable install needs
# them beside the sources, where a type checker looks.
if(SKBUILD_STATE STREQUAL "editable")
  set(stubs ${PROJECT_SOURCE_DIR}/python/rocelab)
else()
  set(stubs ${CMAKE_CURRENT_BINARY_DIR}/typing)
  install(DIRECTORY ${stubs}/ DESTINATION rocelab)
endif()
add_custom_target(stubs ALL
  COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/stubs.py $<TARGET_FILE:_core> ${stubs}
  VERBATIM)
