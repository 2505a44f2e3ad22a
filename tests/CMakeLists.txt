find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(SQLiteCpp REQUIRED)
find_package(PkgConfig REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/doc_examples.cmake)

add_library(assay_test_support STATIC)
assay_add_folders(assay_test_support support)
target_sources(assay_test_support PRIVATE support/main.cpp)
assay_precompile(assay_test_support <QTest>)
target_include_directories(assay_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(assay_test_support PUBLIC
  QT_NO_EMIT ASSAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(assay_test_support PUBLIC assay::engine assay_onnx_proto Qt6::Test)

set(ASSAY_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/runtimes/bin/python CACHE FILEPATH
  "A Python with resources/workers/requirements.txt, as ./run makes")

# The rest are "quick": they take under 20 s with the sanitizers and no optimisation.
set(ASSAY_SLOW_SUITES
  algorithm_selector bounds buckets conformance convolution convolution_selector dynamic_skeleton
  export gemm import minimize pointwise policies pooling precision_selector reduction refit search
  shortlist skeleton skeleton_slot tensor_analysis tuner
  cache_builds cache_command cache_study command conv_command conv_study file_safety
  optimize_steering optimize_study precision_command precision_steering run_command simulate_study
  any_study_view cache_view conv_view copied_command experiment_view main_window optimize_view
  recovery report runtimes shared_model what_if window_workspace workbench)
list(TRANSFORM ASSAY_SLOW_SUITES APPEND _test)

# One program for each test folder, and one CTest entry for each NAME_test.cpp in it.
function(assay_add_tests folder)
  string(MAKE_C_IDENTIFIER test_${folder} target)
  add_executable(${target})
  assay_add_folders(${target} ${folder})
  set_target_properties(${target} PROPERTIES
    AUTOMOC ON UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(assay_gui IN_LIST ARGN)
    assay_precompile_as(${target} assay_gui)
  else()
    assay_precompile_as(${target} assay_test_support)
  endif()
  # Tests are mostly set-up code, which compiles far quicker at this level.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(${target} PRIVATE assay_test_support ${ARGN})
  file(GLOB suites CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    add_test(NAME ${folder}/${name} COMMAND ${target} ${name})
    set_tests_properties(${folder}/${name} PROPERTIES
      ENVIRONMENT "QT_QPA_PLATFORM=offscreen;ASSAY_PYTHON=${ASSAY_TEST_PYTHON}")
    if(NOT name IN_LIST ASSAY_SLOW_SUITES)
      set_tests_properties(${folder}/${name} PROPERTIES LABELS quick)
    endif()
  endforeach()
endfunction()

assay_add_tests(engine/core)
assay_add_tests(engine/tensor)
assay_add_tests(engine/formats)
assay_add_tests(engine/analysis)
assay_add_tests(engine/cache)
assay_add_doc_example(test_engine_cache eviction-policies)
assay_add_tests(engine/optimize SQLiteCpp)
assay_add_doc_example(test_engine_optimize optimize)
assay_add_tests(engine/kernels)
include(engine/kernels/emulated/emulated.cmake)
assay_add_tests(engine/tuning SQLiteCpp)
assay_add_doc_example(test_engine_tuning convolution)
assay_add_tests(engine/ops)
find_path(ASSAY_ONNX_TEST_DATA node/test_relu/model.onnx REQUIRED
  PATHS /usr/share/libonnx-testdata/data)
target_compile_definitions(test_engine_ops PRIVATE ASSAY_ONNX_TEST_DATA="${ASSAY_ONNX_TEST_DATA}")
assay_add_tests(engine/rewrites)
assay_add_tests(engine/onnx)
assay_add_tests(engine/skeleton)
assay_add_doc_example(test_engine_skeleton skeletons)
assay_add_tests(engine/quantize)
assay_add_tests(engine/precision)
assay_add_tests(experiments/cli assay_experiments)
target_compile_definitions(test_experiments_cli PRIVATE ASSAY_COMMAND="$<TARGET_FILE:assay>")
add_dependencies(test_experiments_cli assay)
assay_add_tests(experiments/studies assay_experiments)
if(ASSAY_GUI)
  foreach(folder IN ITEMS figures models jobs views/cache views/conv views/optimize views/samples
    views/precision workspace app)
    assay_add_tests(gui/${folder} assay_gui)
  endforeach()
  target_compile_definitions(test_gui_app PRIVATE ASSAY_COMMAND="$<TARGET_FILE:assay>")
  add_dependencies(test_gui_app assay assay-gui)
  target_compile_definitions(test_gui_workspace PRIVATE ASSAY_WINDOW="$<TARGET_FILE:assay-gui>")
  add_dependencies(test_gui_workspace assay-gui)
endif()

# These run exports in the runtimes that they are for.
add_executable(raise_opsets runtimes/raise_opsets.cpp)
set_target_properties(raise_opsets PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(raise_opsets PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(raise_opsets PRIVATE assay::engine)
file(GLOB suites CONFIGURE_DEPENDS runtimes/*_test.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME runtimes/${name} COMMAND ${CMAKE_COMMAND} -E env
    ASSAY_COMMAND=$<TARGET_FILE:assay> ASSAY_PYTHON=${ASSAY_TEST_PYTHON}
    RAISE_OPSETS=$<TARGET_FILE:raise_opsets> ONNX_TEST_DATA=${ASSAY_ONNX_TEST_DATA}
    ${ASSAY_TEST_PYTHON} -B ${suite})
endforeach()

include(toy/toy.cmake)

add_subdirectory(fuzz)

# These run the manual's examples. The tutorial's downloads a model, and is skipped if it cannot.
foreach(name IN ITEMS manual_test tutorial_test)
  add_test(NAME manual/${name}
    COMMAND ${ASSAY_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual/${name}.py)
  set_tests_properties(manual/${name} PROPERTIES PROCESSORS 2
    ENVIRONMENT "ASSAY_COMMAND=$<TARGET_FILE:assay>;ASSAY_PYTHON=${ASSAY_TEST_PYTHON};ASSAY_PACKAGE=${PROJECT_BINARY_DIR}/python")
endforeach()
set_tests_properties(manual/tutorial_test PROPERTIES SKIP_RETURN_CODE 77)
