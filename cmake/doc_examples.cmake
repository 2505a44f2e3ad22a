# Lets a target include the first C++ block of docs/PAGE.md as "docs/PAGE.inc", so that a test
# compiles the very code that the page shows.
function(assay_add_doc_example target page)
  set(source ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  if(NOT text MATCHES "```cpp\n([^`]*)```")
    message(FATAL_ERROR "${source} has no C++ block")
  endif()
  set(code "${CMAKE_MATCH_1}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/examples/docs/${page}.inc CONTENT "@code@" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/examples)
endfunction()
