# The front ends, linked against the real list of studies with one line added.
set(real_list ${PROJECT_SOURCE_DIR}/experiments/studies/list.cpp)
set(toy_folder ${CMAKE_CURRENT_BINARY_DIR}/toy)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${real_list})
file(READ ${real_list} list_source)
string(REPLACE "    return list;" "    ASSAY_STUDY(toy);\n    return list;" list_source "${list_source}")
file(CONFIGURE OUTPUT ${toy_folder}/list.cpp CONTENT "@list_source@" @ONLY)

add_library(assay_toy OBJECT toy/toy_study.cpp ${toy_folder}/list.cpp)
target_compile_options(assay_toy PRIVATE $<$<CONFIG:Release>:-O0>)
target_link_libraries(assay_toy PUBLIC assay_experiments)

add_executable(assay-with-toy ${PROJECT_SOURCE_DIR}/experiments/cli/main.cpp)
set_target_properties(assay-with-toy PROPERTIES
  OUTPUT_NAME assay RUNTIME_OUTPUT_DIRECTORY ${toy_folder}/bin)
target_link_libraries(assay-with-toy PRIVATE assay_toy assay_commands)

if(ASSAY_GUI)
  assay_add_tests(toy/window assay_toy assay_gui)
endif()
if(ASSAY_PYTHON_PACKAGE)
  assay_add_python_package(toy_python ${toy_folder}/python PROGRAM assay-with-toy OBJECTS assay_toy)
  set(toy_package PYTHONPATH=${toy_folder}/python)
endif()

add_test(NAME toy/toy_test COMMAND ${CMAKE_COMMAND} -E env
  ASSAY_COMMAND=$<TARGET_FILE:assay-with-toy> ${toy_package}
  ${ASSAY_TEST_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/toy_test.py)
