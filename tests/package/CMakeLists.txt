# A project outside Assay's build. With -DASSAY_GIT=URL it fetches Assay, and else finds it installed.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES C CXX)

if(ASSAY_GIT)
  include(FetchContent)
  FetchContent_Declare(assay GIT_REPOSITORY ${ASSAY_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(assay)
else()
  find_package(assay 0.1 REQUIRED)
endif()

add_executable(outside outside.cpp)
target_link_libraries(outside PRIVATE assay::engine)
