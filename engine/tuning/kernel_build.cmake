# Included, this adds the source that defines kernel_build(). Run as a script, it writes that source.
set(kernel_sources
  ${CMAKE_CURRENT_LIST_DIR}/../kernels/* ${CMAKE_CURRENT_LIST_DIR}/../include/assay/kernels/*)

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE sources ${kernel_sources})
  foreach(source IN LISTS sources)
    file(SHA256 ${source} hash)
    string(APPEND TOOLCHAIN ${hash})
  endforeach()
  string(SHA256 hash "${TOOLCHAIN}")
  string(SUBSTRING ${hash} 0 16 hash)
  file(WRITE ${OUTPUT} "#include \"assay/tuning/tuning_store.h\"\n\n"
                       "std::string_view assay::kernel_build() { return \"${hash}\"; }\n")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${kernel_sources})
set(output ${CMAKE_CURRENT_BINARY_DIR}/kernel_build.cpp)
set(toolchain "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} $<CONFIG> ${CMAKE_CXX_FLAGS}")
add_custom_command(OUTPUT ${output}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} "-DTOOLCHAIN=${toolchain}" -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${sources} ${CMAKE_CURRENT_LIST_FILE}
  VERBATIM)
target_sources(assay_engine PRIVATE ${output})
