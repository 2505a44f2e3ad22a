find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

add_library(assay_experiments STATIC)
assay_add_folders(assay_experiments
  studies studies/analyze studies/cache studies/conv studies/optimize studies/precision
  studies/model)
target_include_directories(assay_experiments PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(assay_experiments PUBLIC assay::engine nlohmann_json::nlohmann_json)

add_executable(assay cli/main.cpp)
assay_add_folders(assay cli)
set_source_files_properties(cli/main.cpp PROPERTIES UNITY_GROUP cli)
# Parsing flags is not worth the minute that optimising CLI11 takes.
target_compile_options(assay PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(assay PRIVATE assay_experiments CLI11::CLI11)
install(TARGETS assay)

if(ASSAY_TESTS)
  # Each benchmarks/NAME.cpp is the program assay-bench-NAME.
  file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
  foreach(source IN LISTS benchmarks)
    cmake_path(GET source STEM name)
    add_executable(assay-bench-${name} ${source})
    target_link_libraries(assay-bench-${name} PRIVATE assay_experiments)
  endforeach()

  target_link_libraries(assay-bench-layers PRIVATE ${CMAKE_DL_LIBS})
  target_compile_options(assay-bench-layers PRIVATE $<$<CONFIG:Release>:-O1>)
  include(benchmarks/onednn/peers.cmake)

  add_executable(assay-recipe-optimize_prior recipes/optimize_prior.cpp)
  target_link_libraries(assay-recipe-optimize_prior PRIVATE assay::engine)

  find_package(Eigen3 REQUIRED NO_MODULE)
  target_link_libraries(assay-bench-skeletons PRIVATE Eigen3::Eigen)
  target_link_libraries(assay-bench-large_graphs PRIVATE assay_onnx_proto)
endif()
