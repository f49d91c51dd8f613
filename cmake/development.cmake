# Settings for this project's own targets. Users of the library get none of them.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(rocelab_warnings INTERFACE)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(rocelab_warnings INTERFACE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
endif()

# What tests and examples link. fmt's library, if there is one, spares each unit from compiling fmt.
add_library(rocelab_development INTERFACE)
target_link_libraries(rocelab_development INTERFACE rocelab::fluid rocelab_warnings)
if(TARGET fmt::fmt)
  target_compile_options(rocelab_development INTERFACE -UFMT_HEADER_ONLY)
  target_link_libraries(rocelab_development INTERFACE fmt::fmt)
endif()

if(ROCELAB_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
