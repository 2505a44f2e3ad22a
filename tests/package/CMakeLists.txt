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

# Each installed header must compile by itself, with only what the package gives.
if(NOT ASSAY_GIT)
  get_target_property(folder assay::engine INTERFACE_INCLUDE_DIRECTORIES)
  file(GLOB_RECURSE headers ${folder}/assay/*.h)
  if(NOT headers)
    message(FATAL_ERROR "No headers are installed in ${folder}")
  endif()
  add_library(each_header INTERFACE)
  target_sources(each_header INTERFACE FILE_SET HEADERS BASE_DIRS ${folder} FILES ${headers})
  target_link_libraries(each_header INTERFACE assay::engine)
  set_target_properties(each_header PROPERTIES VERIFY_INTERFACE_HEADER_SETS ON)
  add_dependencies(outside all_verify_interface_header_sets)
endif()
