# The `arm` preset: the kernels, what they stand on and the tests of both, to be run under QEMU. The
# whole engine would take several times as long to build, and has no code of its own for any CPU.
set(sysroot ${PROJECT_BINARY_DIR}/sysroot)
set(libraries ${sysroot}/usr/lib/aarch64-linux-gnu)
if(NOT EXISTS ${libraries})
  message(FATAL_ERROR "${sysroot} has no libraries for Arm: run .ci/arm")
endif()
add_link_options(LINKER:-rpath-link,${libraries}:${sysroot}/lib/aarch64-linux-gnu)

# Qt's own CMake package wants all of Qt, so the libraries are found through pkg-config.
find_package(PkgConfig REQUIRED)
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${sysroot})
pkg_check_modules(fmt REQUIRED IMPORTED_TARGET fmt)
pkg_check_modules(numerics REQUIRED IMPORTED_TARGET fftw3f tbb)
pkg_check_modules(qt_test REQUIRED IMPORTED_TARGET Qt6Test)
add_library(fmt::fmt ALIAS PkgConfig::fmt)
find_program(ASSAY_MOC moc PATHS /usr/lib/qt6/libexec NO_DEFAULT_PATH REQUIRED)

add_library(assay_engine STATIC engine/ops/narrow_types.cpp engine/ops/scalar_arithmetic.cpp)
add_library(assay::engine ALIAS assay_engine)
assay_add_folders(assay_engine engine/core engine/tensor engine/kernels engine/kernels/drivers)
target_include_directories(assay_engine PUBLIC ${PROJECT_SOURCE_DIR} engine/include)
target_compile_definitions(assay_engine PRIVATE ASSAY_VERSION="${PROJECT_VERSION}")
target_link_libraries(assay_engine PUBLIC fmt::fmt PRIVATE PkgConfig::numerics)
include(engine/kernels/paths/paths.cmake)
# The tests' references are in this file, beside code that would bring in the rest of the engine.
set_source_files_properties(engine/ops/scalar_arithmetic.cpp PROPERTIES
  COMPILE_OPTIONS -ffunction-sections)
target_link_options(assay_engine INTERFACE LINKER:--gc-sections)

add_library(assay_test_support OBJECT tests/support/main.cpp tests/support/tensors.cpp)
target_compile_options(assay_test_support PUBLIC -O1)
target_compile_definitions(assay_test_support PUBLIC QT_NO_EMIT)
target_link_libraries(assay_test_support PUBLIC assay::engine PkgConfig::qt_test)

enable_testing()
function(assay_add_arm_test name cpu target)
  add_test(NAME ${name}
    COMMAND qemu-aarch64 -L ${sysroot} -cpu ${cpu} $<TARGET_FILE:${target}> ${ARGN})
  # Emulating x86 inside QEMU would take most of the time, and tell nothing about Arm.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ASSAY_TEST_NATIVE_PATHS_ONLY=1)
endfunction()

foreach(folder IN ITEMS core kernels)
  set(target test_engine_${folder})
  add_executable(${target})
  assay_add_folders(${target} tests/engine/${folder})
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/moc)
  target_link_libraries(${target} PRIVATE assay_test_support)
  file(GLOB suites CONFIGURE_DEPENDS tests/engine/${folder}/*_test.cpp)
  foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    set(moc ${PROJECT_BINARY_DIR}/moc/${name}.moc)
    add_custom_command(OUTPUT ${moc} COMMAND ${ASSAY_MOC} -i ${suite} -o ${moc} DEPENDS ${suite})
    target_sources(${target} PRIVATE ${moc})
    assay_add_arm_test(engine/${folder}/${name} max ${target} ${name})
  endforeach()
endforeach()
include(tests/engine/kernels/emulated/emulated.cmake)

add_executable(describe_cpu tests/arm/describe_cpu.cpp)
target_link_libraries(describe_cpu PRIVATE assay::engine)

function(assay_expect_of_cpu cpu description)
  assay_add_arm_test(detection/${cpu} ${cpu} describe_cpu)
  set_tests_properties(detection/${cpu} PROPERTIES PASS_REGULAR_EXPRESSION "${description}\n$")
endfunction()
assay_expect_of_cpu(cortex-a53 "^Cortex-A53 .implementer 0x41, part 0xd03.: portable neon")
assay_expect_of_cpu(neoverse-n1 "^Neoverse-N1 .*: portable neon neon-dot")
assay_expect_of_cpu(max ": portable neon neon-dot neon-i8mm")

# An instruction that has strayed into the path of a CPU that lacks it would stop these.
foreach(cpu IN ITEMS cortex-a53 neoverse-n1)
  assay_add_arm_test(older_cpu/${cpu} ${cpu} test_engine_kernels convolution_test
    int8_activations_round_alike_on_every_path)
endforeach()
