find_package(Qt6 REQUIRED COMPONENTS Widgets PrintSupport Svg)
find_package(QCustomPlotQt6 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(igraph REQUIRED IMPORTED_TARGET igraph)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

# Widget code is mostly calls into Qt, and compiles far quicker at this level.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_library(assay_gui STATIC)
assay_add_folders(assay_gui
  figures models jobs views views/cache views/conv views/optimize views/samples views/precision
  views/experiment workspace app)
set_target_properties(assay_gui PROPERTIES AUTOMOC ON)
assay_precompile(assay_gui <nlohmann/json.hpp> <QtWidgets> <qcustomplot.h>)
# TBB's headers have a function named emit.
target_compile_definitions(assay_gui PUBLIC QT_NO_EMIT)
target_link_libraries(assay_gui
  PUBLIC assay_experiments Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6
  PRIVATE Qt6::Svg PkgConfig::igraph PkgConfig::libzip)

add_executable(assay-gui app/main.cpp ${PROJECT_SOURCE_DIR}/resources/resources.qrc)
set_target_properties(assay-gui PROPERTIES AUTORCC ON)
# Only this program draws reports: the command and the window both start it to do so.
assay_add_folders(assay-gui report)
assay_precompile_as(assay-gui assay_gui)
target_link_libraries(assay-gui PRIVATE assay_gui)

if(ASSAY_TESTS)
  add_executable(assay-bench-window benchmarks/window.cpp)
  target_link_libraries(assay-bench-window PRIVATE assay_gui assay_onnx_proto)
endif()
