cmake_minimum_required(VERSION 3.25)
project(assay VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Chooses precisions, kernels, optimisers and caches by measurement")

# Inside another project, as through FetchContent, only the engine is built by default.
option(ASSAY_PROGRAMS "Build the studies and the assay command" ${PROJECT_IS_TOP_LEVEL})
option(ASSAY_GUI "Build the assay-gui window" ${PROJECT_IS_TOP_LEVEL})
option(ASSAY_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
# Building the package imports its module, which a sanitised or foreign build does not allow.
include(CMakeDependentOption)
cmake_dependent_option(ASSAY_PYTHON_PACKAGE "Build the Python package" ${PROJECT_IS_TOP_LEVEL}
  "ASSAY_PROGRAMS;NOT CMAKE_CROSSCOMPILING;NOT CMAKE_CXX_FLAGS MATCHES -fsanitize" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
# The Python module is a shared library with the engine in it. Nothing replaces a function of
# Assay's at load time, so calls are inlined as freely as in a program.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
# On Arm the compiler would fuse a * b + c wherever it liked, and so round a value that is near a tie
# to another integer than on x86-64.
add_compile_options(-ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # There GCC 12 sees overflows inside std::vector::insert that cannot happen.
  add_compile_options(-Wno-stringop-overflow)
endif()

find_program(ASSAY_CCACHE ccache)
if(ASSAY_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With paths taken from the checkout, pip's build reuses the objects of build/, even in a clone.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${ASSAY_CCACHE})
endif()

include(GNUInstallDirs)
include(cmake/folders.cmake)
include(cmake/precompiled_headers.cmake)

if(ASSAY_ARM_KERNELS_ONLY)
  include(tests/arm/kernels_only.cmake)
  return()
endif()

add_subdirectory(engine)
# Other projects compile the engine file by file, so CI checks that. For the rest it has no time.
option(ASSAY_UNITY_PROGRAMS "Outside the engine, compile each folder as one unit" OFF)
if(ASSAY_UNITY_PROGRAMS)
  set(CMAKE_UNITY_BUILD ON)
endif()
if(ASSAY_PROGRAMS OR ASSAY_GUI OR ASSAY_TESTS)
  add_subdirectory(experiments)
endif()
if(ASSAY_PYTHON_PACKAGE)
  add_subdirectory(experiments/python)
endif()
if(ASSAY_GUI)
  add_subdirectory(gui)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  include(cmake/package.cmake)
endif()
if(ASSAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(ASSAY_PYTHON_PACKAGE)
    add_subdirectory(tests/python)
  endif()
endif()
