find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
find_library(ASSAY_UTF8PROC utf8proc REQUIRED)

add_library(assay_experiments STATIC)
assay_add_folders(assay_experiments
  studies studies/analyze studies/cache studies/conv studies/optimize studies/precision
  studies/model)
target_include_directories(assay_experiments PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(assay_experiments
  PUBLIC assay::engine nlohmann_json::nlohmann_json PRIVATE ${ASSAY_UTF8PROC})

# Experiments drive the studies through the commands' flags, in the window too.
add_library(assay_commands STATIC)
assay_add_folders(assay_commands studies/experiment cli)
target_link_libraries(assay_commands
  PUBLIC assay_experiments PRIVATE CLI11::CLI11 PkgConfig::tomlplusplus)

# The programs look for the worker where an installation has it.
configure_file(${PROJECT_SOURCE_DIR}/resources/workers/worker.py
  ${PROJECT_BINARY_DIR}/share/assay/resources/workers/worker.py COPYONLY)

add_executable(assay cli/main.cpp)
target_link_libraries(assay PRIVATE assay_commands)


# Parsing flags and files is not worth the minutes that optimising their libraries takes.
foreach(target IN ITEMS assay assay_commands)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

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
