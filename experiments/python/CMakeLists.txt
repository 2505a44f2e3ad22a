# The python3 on the PATH, as ./run uses, unless pip names its own.
set(Python_FIND_UNVERSIONED_NAMES FIRST)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)
set(ASSAY_MODULE_PYTHON ${Python_EXECUTABLE} CACHE INTERNAL "")
set(ASSAY_MODULE_SUFFIX .${Python_SOABI}.so CACHE INTERNAL "")

add_library(assay_binding OBJECT)
assay_add_folders(assay_binding .)
set_target_properties(assay_binding PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(assay_binding PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(assay_binding PRIVATE assay_experiments assay_onnx_proto pybind11::module)

# Adds a target that makes FOLDER/assay, a whole copy of the package: put FOLDER on PYTHONPATH.
#
#   assay_add_python_package(TARGET FOLDER [PROGRAM target] [OBJECTS object libraries or sources...])
#
# OBJECTS are linked ahead of the studies' library, so a studies() among them takes the place of
# Assay's own. PROGRAM is the command that the package carries and its experiments start.
function(assay_add_python_package target folder)
  cmake_parse_arguments(PARSE_ARGV 2 given "" PROGRAM OBJECTS)
  if(NOT given_PROGRAM)
    set(given_PROGRAM assay)
  endif()
  set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(package ${folder}/assay)

  add_library(${target}_module MODULE $<TARGET_OBJECTS:assay_binding>)
  foreach(objects IN LISTS given_OBJECTS)
    if(TARGET ${objects})
      set(objects $<TARGET_OBJECTS:${objects}>)
    endif()
    target_sources(${target}_module PRIVATE ${objects})
  endforeach()
  set_target_properties(${target}_module PROPERTIES LINKER_LANGUAGE CXX
    PREFIX "" OUTPUT_NAME _native SUFFIX ${ASSAY_MODULE_SUFFIX} LIBRARY_OUTPUT_DIRECTORY ${package})
  target_link_libraries(${target}_module PRIVATE assay_experiments assay_onnx_proto)
  # So that calls within the module are direct, and meet no other module's names.
  target_link_options(${target}_module PRIVATE LINKER:--exclude-libs,ALL)

  file(GLOB scripts CONFIGURE_DEPENDS ${source}/assay/*.py ${source}/assay/*.pyi)
  set(worker resources/workers/worker.py)
  add_custom_command(OUTPUT ${package}/_studies.py
    COMMAND ${CMAKE_COMMAND} -E copy ${scripts} ${source}/assay/py.typed ${package}
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/${worker} ${package}/share/assay/${worker}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${given_PROGRAM}> ${package}/assay
    COMMAND ${ASSAY_MODULE_PYTHON} -B ${source}/generate.py $<TARGET_FILE:${target}_module>
    DEPENDS ${target}_module ${given_PROGRAM} ${scripts} ${source}/generate.py
      ${PROJECT_SOURCE_DIR}/${worker}
    COMMENT "Making the Python package in ${folder}"
    VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${package}/_studies.py)
endfunction()

assay_add_python_package(assay_python ${PROJECT_BINARY_DIR}/python)

if(SKBUILD)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/python/assay DESTINATION . USE_SOURCE_PERMISSIONS
    COMPONENT wheel)
endif()
