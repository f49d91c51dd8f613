find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# Link-time optimisation would only slow the build: the solver is one translation unit.
pybind11_add_module(_core NO_EXTRAS module.cpp result.cpp scenario.cpp solver.cpp)
target_link_libraries(_core PRIVATE rocelab::rocelab rocelab_warnings)
# A fused multiply-add rounds differently, and one seed should give one result on any processor.
target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-ffp-contract=off>)
set_source_files_properties(module.cpp scenario.cpp PROPERTIES COMPILE_OPTIONS -Os)
install(TARGETS _core DESTINATION rocelab)
