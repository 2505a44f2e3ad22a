# The x86 paths once more, over SIMDe and a model of AMX, so that any CPU can test them.
find_path(ASSAY_SIMDE simde/x86/avx512.h REQUIRED)
file(GLOB emulated_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_library(assay_emulated_paths OBJECT ${emulated_sources})
set_target_properties(assay_emulated_paths PROPERTIES UNITY_BUILD OFF)
target_include_directories(assay_emulated_paths
  PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(assay_emulated_paths SYSTEM PRIVATE ${ASSAY_SIMDE})
target_link_libraries(assay_emulated_paths PRIVATE assay::engine)
target_compile_options(assay_emulated_paths
  PRIVATE -ffp-contract=off -Wno-psabi $<$<CONFIG:Release>:-O1>)
target_link_libraries(test_engine_kernels PRIVATE assay_emulated_paths)

add_test(NAME engine/kernels/paths_share_no_code
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:assay_paths>"
          -P ${CMAKE_CURRENT_LIST_DIR}/../paths_share_no_code.cmake)
