find_package(Qt6 REQUIRED COMPONENTS Test)
include(${PROJECT_SOURCE_DIR}/cmake/doc_examples.cmake)

add_library(assay_test_support STATIC)
assay_add_folders(assay_test_support support)
target_sources(assay_test_support PRIVATE support/main.cpp)
target_include_directories(assay_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(assay_test_support PUBLIC
  QT_NO_EMIT ASSAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(assay_test_support PUBLIC assay::engine Qt6::Test)

# One program for each test folder, and one CTest entry for each NAME_test.cpp in it.
function(assay_add_tests folder)
  string(MAKE_C_IDENTIFIER test_${folder} target)
  add_executable(${target})
  assay_add_folders(${target} ${folder})
  set_target_properties(${target} PROPERTIES
    AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # Tests are mostly set-up code, which compiles far quicker at this level.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(${target} PRIVATE assay_test_support ${ARGN})
  file(GLOB suites CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    add_test(NAME ${folder}/${name} COMMAND ${target} ${name})
    set_tests_properties(${folder}/${name} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen)
  endforeach()
endfunction()

assay_add_tests(engine/core)
assay_add_tests(engine/tensor)
assay_add_tests(engine/formats)
assay_add_tests(engine/cache)
assay_add_doc_example(test_engine_cache eviction-policies)
assay_add_tests(engine/kernels)
include(engine/kernels/emulated/emulated.cmake)
