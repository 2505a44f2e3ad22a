# The libraries that a program which uses the engine must link. The installed package includes this
# file too.
find_package(fmt REQUIRED)
find_package(TBB REQUIRED)
find_package(Protobuf REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fftw3f REQUIRED IMPORTED_TARGET fftw3f)
pkg_check_modules(graphicsmagick REQUIRED IMPORTED_TARGET GraphicsMagick)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

if(NOT TARGET assay_onnx_proto)
  # Only ONNX's protobuf classes are used: its checker and shape inference predate the newer opsets.
  find_library(ASSAY_ONNX_PROTO onnx_proto REQUIRED)
  add_library(assay_onnx_proto INTERFACE IMPORTED)
  target_compile_definitions(assay_onnx_proto INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
  target_link_libraries(assay_onnx_proto INTERFACE ${ASSAY_ONNX_PROTO} protobuf::libprotobuf)

  find_library(ASSAY_LIBCSV csv REQUIRED)
  add_library(assay_libcsv INTERFACE IMPORTED)
  target_link_libraries(assay_libcsv INTERFACE ${ASSAY_LIBCSV})

  find_library(ASSAY_LIBSNDFILE sndfile REQUIRED)
  find_library(ASSAY_LIBSOXR soxr REQUIRED)
  add_library(assay_sound INTERFACE IMPORTED)
  target_link_libraries(assay_sound INTERFACE ${ASSAY_LIBSNDFILE} ${ASSAY_LIBSOXR})
endif()
