set(CPACK_GENERATOR DEB)
# On a reserved domain. Whoever distributes the package gives an address that reaches them.
set(CPACK_PACKAGE_CONTACT "The Assay developers <maintainers@assay.example>"
  CACHE STRING "The maintainer of the .deb, as NAME <ADDRESS>")
set(CPACK_PACKAGE_DESCRIPTION "Assay measures the choices that ML runtimes make by rules of thumb.
This package has its programs, its examples, and its engine as a CMake package.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(ASSAY_GUI)
  # Loaded at run time, so dpkg-shlibdeps cannot see them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "fonts-dejavu-core, qt6-qpa-plugins")
endif()
# What find_package(assay) looks for.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS
  libcsv-dev libfftw3-dev libfmt-dev libgraphicsmagick1-dev libonnx-dev libprotobuf-dev
  libsndfile1-dev libsoxr-dev libsqlite3-dev libsqlitecpp-dev libtbb-dev libxxhash-dev libzip-dev
  pkg-config)
include(CPack)
