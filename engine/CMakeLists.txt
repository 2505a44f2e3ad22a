find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(TBB REQUIRED)
find_package(xtensor REQUIRED)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
find_library(ASSAY_ONNX_PROTO onnx_proto REQUIRED)
find_library(ASSAY_LIBCSV csv REQUIRED)
pkg_check_modules(fftw3f REQUIRED IMPORTED_TARGET fftw3f)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Only ONNX's protobuf classes are used: its checker and shape inference predate the newer opsets.
add_library(assay_onnx_proto INTERFACE IMPORTED GLOBAL)
target_compile_definitions(assay_onnx_proto INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(assay_onnx_proto INTERFACE ${ASSAY_ONNX_PROTO} protobuf::libprotobuf)

add_library(assay_engine STATIC)
add_library(assay::engine ALIAS assay_engine)
assay_add_folders(assay_engine
  core tensor formats cache kernels tuning graph ops rewrites onnx skeleton precision)

assay_add_folders(assay_engine ops/operators ops/operators/maths ops/operators/movement)

# Headers are included as "assay/...", in the tree as when installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/assay SYMBOLIC)
target_include_directories(assay_engine PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)

target_compile_features(assay_engine PUBLIC cxx_std_20)
target_compile_definitions(assay_engine PRIVATE ASSAY_VERSION="${PROJECT_VERSION}")
target_link_libraries(assay_engine
  PUBLIC fmt::fmt
  PRIVATE Eigen3::Eigen TBB::tbb xtensor assay_onnx_proto
          PkgConfig::fftw3f PkgConfig::libzip PkgConfig::stb PkgConfig::xxhash ${ASSAY_LIBCSV})

assay_add_folders(assay_engine kernels/drivers)
include(kernels/paths/paths.cmake)
include(tuning/kernel_build.cmake)

assay_add_folders(assay_engine analysis)
# Eigen is slow to compile, so it stays out of the folder's unit, and is optimised a little less.
set_source_files_properties(analysis/approximate_inverse.cpp analysis/dense_svd.cpp
  analysis/inverse_factor.cpp analysis/rayleigh_descent.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

find_package(SQLiteCpp REQUIRED)
assay_add_folders(assay_engine optimize)
target_link_libraries(assay_engine PRIVATE SQLiteCpp)
