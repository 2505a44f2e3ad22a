# find_package(assay) gives the target assay::engine.
include(${CMAKE_CURRENT_LIST_DIR}/engine_dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/assay-targets.cmake)
