# Each vector path is one file, compiled on its own with its instruction set switched on.
add_library(assay_paths OBJECT)
set_target_properties(assay_paths PROPERTIES UNITY_BUILD OFF)
target_include_directories(assay_paths PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/engine/include)
target_link_libraries(assay_paths PRIVATE fmt::fmt)
# Only the fusing that the source asks for, so that int8 layers round alike on every path.
target_compile_options(assay_paths PRIVATE -ffp-contract=off -fno-math-errno $<$<CONFIG:Release>:-O2>)

function(assay_add_path name)
  set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.cpp)
  target_sources(assay_paths PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

assay_add_path(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  assay_add_path(avx2 ${avx2})
  assay_add_path(avx_vnni ${avx2} -mavxvnni)
  assay_add_path(avx512 ${avx512})
  assay_add_path(avx512_vnni ${avx512} -mavx512vnni)
endif()
target_sources(assay_engine PRIVATE $<TARGET_OBJECTS:assay_paths>)
