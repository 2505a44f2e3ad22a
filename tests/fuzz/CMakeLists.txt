# Each NAME_fuzz.cpp is a fuzzer where the build is instrumented for libFuzzer. Elsewhere it is only
# compiled, so that clang-tidy sees it.
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
if(NOT CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_library(assay_fuzz_targets OBJECT ${sources})
  set_target_properties(assay_fuzz_targets PROPERTIES UNITY_BUILD OFF)
  target_include_directories(assay_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(assay_fuzz_targets PRIVATE assay::engine assay_onnx_proto)
  return()
endif()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  assay_precompile_as(${name} assay_engine)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE assay::engine assay_onnx_proto -fsanitize=fuzzer)
  # The same few inputs each time, from a new corpus.
  add_test(NAME fuzz/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_with
    $<TARGET_FILE:${name}> "" -seed=1 -runs=3000)
  set_tests_properties(fuzz/${name} PROPERTIES LABELS quick)
endforeach()
