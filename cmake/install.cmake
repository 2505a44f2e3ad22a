include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/assay)
set(examples_folder ${CMAKE_INSTALL_DATADIR}/assay)

set_target_properties(assay_engine PROPERTIES EXPORT_NAME engine)
install(TARGETS assay_engine EXPORT assay-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY engine/include/assay TYPE INCLUDE)
install(EXPORT assay-targets NAMESPACE assay:: DESTINATION ${package_folder})
write_basic_package_version_file(assay-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/assay-config.cmake cmake/engine_dependencies.cmake
  ${PROJECT_BINARY_DIR}/assay-config-version.cmake DESTINATION ${package_folder})

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(TARGET assay)
  install(TARGETS assay)
  # As in the tree, since recipes name their inputs by relative paths.
  install(DIRECTORY datasets DESTINATION ${examples_folder}
    PATTERN __pycache__ EXCLUDE PATTERN .venv EXCLUDE)
  file(GLOB recipes CONFIGURE_DEPENDS experiments/recipes/*.toml)
  install(FILES ${recipes} DESTINATION ${examples_folder}/experiments/recipes)
  install(FILES resources/timers/time_onnxruntime.py DESTINATION ${examples_folder}/resources/timers)
  install(FILES resources/workers/worker.py DESTINATION share/assay/resources/workers)
endif()

# Installs a relative link in `folder` to `target`, under the target's own name.
function(assay_install_link folder target)
  cmake_path(GET target FILENAME name)
  cmake_path(RELATIVE_PATH target BASE_DIRECTORY ${folder})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION ${folder})
endfunction()

if(TARGET assay-gui)
  # The window looks for its examples and the command beside it, so it has a folder of its own.
  set(window_folder ${CMAKE_INSTALL_LIBEXECDIR}/assay)
  install(TARGETS assay-gui DESTINATION ${window_folder})
  assay_install_link(${CMAKE_INSTALL_BINDIR} ${window_folder}/assay-gui)
  assay_install_link(${window_folder} ${CMAKE_INSTALL_BINDIR}/assay)
  assay_install_link(${window_folder} ${examples_folder}/datasets)
  install(FILES resources/assay.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES resources/icons/assay.svg
    DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
endif()

install(FILES CONTRIBUTING.md resources/copyright TYPE DOC)
if(TARGET assay-gui)
  # Defines the type that the desktop entry names, so that a file manager offers Assay for a model.
  install(FILES resources/assay-mime.xml
    DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages RENAME assay.xml)
endif()
