find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
find_library(ASSAY_UTF8PROC utf8proc REQUIRED)

add_library(assay_experiments STATIC)
file(GLOB study_folders LIST_DIRECTORIES ON CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} studies/*)
list(FILTER study_folders EXCLUDE REGEX "\\.")
assay_add_folders(assay_experiments schema document studies ${study_folders})
# On its own, so that a program can link another list in its place.
set_source_files_properties(studies/list.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
assay_precompile(assay_experiments <nlohmann/json.hpp>)
target_include_directories(assay_experiments PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(assay_experiments PUBLIC assay::engine nlohmann_json::nlohmann_json
  PRIVATE ${ASSAY_UTF8PROC} PkgConfig::tomlplusplus)

add_library(assay_commands STATIC)
assay_add_folders(assay_commands cli)
assay_precompile_as(assay_commands assay_experiments)
target_link_libraries(assay_commands PUBLIC assay_experiments PRIVATE CLI11::CLI11)

# The programs look for the worker where an installation has it.
configure_file(${PROJECT_SOURCE_DIR}/resources/workers/worker.py
  ${PROJECT_BINARY_DIR}/share/assay/resources/workers/worker.py COPYONLY)

add_executable(assay cli/main.cpp)
target_link_libraries(assay PRIVATE assay_commands)

# The engine does the work. Parsing and formatting are not worth the minutes that optimising them
# further takes.
foreach(target IN ITEMS assay assay_commands assay_experiments)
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
  target_include_directories(assay-recipe-optimize_prior PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(assay-recipe-optimize_prior PRIVATE assay::engine)

  find_package(Eigen3 REQUIRED NO_MODULE)
  target_link_libraries(assay-bench-skeletons PRIVATE Eigen3::Eigen)
  target_link_libraries(assay-bench-large_graphs PRIVATE assay_onnx_proto)
endif()
