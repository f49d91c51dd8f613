# A user's project. It is copied out of the checkout, with one of the examples as its main.cpp.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
enable_testing()

if(ROUTE STREQUAL "package")
  find_package(rocelab 0.1 REQUIRED COMPONENTS ${COMPONENTS})
elseif(ROUTE STREQUAL "subdirectory")
  add_subdirectory(${SOURCE} rocelab)
else()
  include(FetchContent)
  FetchContent_Declare(rocelab GIT_REPOSITORY ${SOURCE} GIT_TAG main)
  FetchContent_MakeAvailable(rocelab)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ${LIBRARY})
install(TARGETS consumer)
