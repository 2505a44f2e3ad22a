# .ci/wheel runs these against an installed wheel too.
file(GLOB suites CONFIGURE_DEPENDS *_test.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME python/${name} COMMAND ${ASSAY_TEST_PYTHON} -B ${suite})
  set_tests_properties(python/${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endforeach()
