# Included, this adds the source that defines kernel_build() and engine_build(). Run as a script, it
# writes that source.
set(kernel_sources
  ${CMAKE_CURRENT_LIST_DIR}/../kernels/* ${CMAKE_CURRENT_LIST_DIR}/../include/assay/kernels/*)
set(engine_sources ${CMAKE_CURRENT_LIST_DIR}/../*.cpp ${CMAKE_CURRENT_LIST_DIR}/../*.h)

if(CMAKE_SCRIPT_MODE_FILE)
  set(text "#include \"assay/core/version.h\"\n#include \"assay/tuning/tuning_store.h\"\n\n")
  foreach(part IN ITEMS kernel engine)
    file(GLOB_RECURSE sources ${${part}_sources})
    set(hashes "${TOOLCHAIN}")
    foreach(source IN LISTS sources)
      file(SHA256 ${source} hash)
      string(APPEND hashes ${hash})
    endforeach()
    string(SHA256 hash "${hashes}")
    string(SUBSTRING ${hash} 0 16 hash)
    string(APPEND text "std::string_view assay::${part}_build() { return \"${hash}\"; }\n")
  endforeach()
  file(WRITE ${OUTPUT} "${text}")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${kernel_sources} ${engine_sources})
set(output ${CMAKE_CURRENT_BINARY_DIR}/kernel_build.cpp)
set(toolchain "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} $<CONFIG> ${CMAKE_CXX_FLAGS}")
add_custom_command(OUTPUT ${output}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} "-DTOOLCHAIN=${toolchain}" -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${sources} ${CMAKE_CURRENT_LIST_FILE}
  VERBATIM)
target_sources(assay_engine PRIVATE ${output})
