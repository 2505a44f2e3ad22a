# Each oneDNN gets a module of its own, so that one process can load several versions.
set(ASSAY_ONEDNN_PREFIXES /usr CACHE STRING "Where to look for oneDNN, for assay-bench-layers")
find_package(OpenMP COMPONENTS CXX)
foreach(prefix IN LISTS ASSAY_ONEDNN_PREFIXES)
  cmake_path(GET prefix FILENAME name)
  find_library(ASSAY_ONEDNN_${name} dnnl PATHS ${prefix} PATH_SUFFIXES lib/${CMAKE_LIBRARY_ARCHITECTURE} lib
    NO_DEFAULT_PATH)
  if(NOT ASSAY_ONEDNN_${name} OR NOT OpenMP_FOUND)
    continue()
  endif()
  add_library(assay-peer-${name} MODULE ${CMAKE_CURRENT_LIST_DIR}/peer.cpp)
  set_target_properties(assay-peer-${name} PROPERTIES
    PREFIX "" UNITY_BUILD OFF CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_include_directories(assay-peer-${name} SYSTEM PRIVATE ${prefix}/include)
  target_include_directories(assay-peer-${name}
    PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/engine/include)
  target_link_libraries(assay-peer-${name} PRIVATE ${ASSAY_ONEDNN_${name}} OpenMP::OpenMP_CXX)
endforeach()
