# Uses what is installed, and otherwise fetches a pinned release.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Only headers are used, so the release's own build is left out.
function(rocelab_fetch_headers name target folder)
  FetchContent_Declare(${name} ${ARGN} SOURCE_SUBDIR no-build)
  FetchContent_MakeAvailable(${name})
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE "${${name}_SOURCE_DIR}/${folder}")
endfunction()

if(NOT TARGET Boost::headers)
  find_package(Boost 1.74 CONFIG QUIET)
endif()
if(NOT TARGET Boost::headers)
  rocelab_fetch_headers(boost Boost::headers .
    URL https://archives.boost.io/release/1.84.0/source/boost_1_84_0.tar.bz2
    URL_HASH SHA256=cc4b893acf645c9d4b698e9a0f08ca8846aa5d6c68275c14c3e7949c24109454)
endif()

if(NOT TARGET fmt::fmt-header-only)
  find_package(fmt 9 CONFIG QUIET)
endif()
if(NOT TARGET fmt::fmt-header-only)
  rocelab_fetch_headers(fmt fmt::fmt-header-only include
    GIT_REPOSITORY https://github.com/fmtlib/fmt.git GIT_TAG 10.2.1 GIT_SHALLOW ON)
  target_compile_definitions(fmt::fmt-header-only INTERFACE FMT_HEADER_ONLY=1)
endif()

if(ROCELAB_FLUID)
  if(NOT TARGET Eigen3::Eigen)
    find_package(Eigen3 CONFIG QUIET)
  endif()
  if(NOT TARGET Eigen3::Eigen)
    rocelab_fetch_headers(eigen Eigen3::Eigen .
      GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git GIT_TAG 3.4.0 GIT_SHALLOW ON)
  endif()
endif()

find_package(Threads REQUIRED)
