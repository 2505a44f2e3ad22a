find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/engine_dependencies.cmake)
set_target_properties(assay_onnx_proto PROPERTIES IMPORTED_GLOBAL ON)

add_library(assay_engine STATIC)
add_library(assay::engine ALIAS assay_engine)
assay_add_folders(assay_engine
  core tensor formats cache kernels tuning graph ops rewrites skeleton quantize
  onnx onnx/dialects runtimes
  precision precision/loss precision/evidence precision/search precision/check precision/explain)

assay_add_folders(assay_engine
  ops/operators ops/operators/maths ops/operators/movement ops/operators/fused)

# The installed headers are included as "assay/...", and the private ones as "engine/...".
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS include/*.h)
target_sources(assay_engine PRIVATE ${public_headers})
target_include_directories(assay_engine
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR})

assay_precompile(assay_engine)
target_compile_features(assay_engine PUBLIC cxx_std_20)
target_compile_definitions(assay_engine PRIVATE ASSAY_VERSION="${PROJECT_VERSION}")
target_link_libraries(assay_engine
  PUBLIC fmt::fmt
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> TBB::tbb
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> assay_onnx_proto
          PkgConfig::fftw3f PkgConfig::graphicsmagick PkgConfig::libzip PkgConfig::xxhash
          assay_libcsv assay_sound)

set(script ${PROJECT_SOURCE_DIR}/resources/workers/tokenize_lines.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
file(READ ${script} tokenizer_script)
configure_file(formats/tokenizer_script.cpp.in tokenizer_script.cpp @ONLY)
target_sources(assay_engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/tokenizer_script.cpp)

# GraphicsMagick's headers put names such as Image and Exit in the global namespace.
set_source_files_properties(formats/image.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# See core/vector_loops.h. A loop with a choice in it vectorises only if comparisons cannot trap.
set_source_files_properties(precision/loss/row_sums.cpp quantize/histogram.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-fno-trapping-math;-ffp-contract=off")

assay_add_folders(assay_engine kernels/drivers)
include(kernels/paths/paths.cmake)
include(tuning/kernel_build.cmake)

assay_add_folders(assay_engine analysis)
# Eigen is slow to compile, so it stays out of the folder's unit, and is optimised a little less.
set_source_files_properties(
  analysis/dense_svd.cpp analysis/inverse_factor.cpp analysis/rayleigh_descent.cpp
  ops/operators/signal.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

assay_add_folders(assay_engine optimize)
target_link_libraries(assay_engine PRIVATE SQLiteCpp)
