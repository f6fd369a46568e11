# `cmake --install`, the CMake and pkg-config packages, and CPack's tarball and .deb. Nothing in them
# names the prefix, so they can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tile)
file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_target_properties(tile-compile tile-opt tile-run PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
set_target_properties(tile tile-runtime PROPERTIES INSTALL_RPATH $ORIGIN/tile)

install(TARGETS tile tile-runtime EXPORT TileTargets COMPONENT tile INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tile-compile tile-opt tile-run COMPONENT tile)
install(EXPORT TileTargets NAMESPACE Tile:: DESTINATION ${package_folder} COMPONENT tile)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT tile FILES_MATCHING PATTERN *.h PATTERN *.td)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT tile)

# LLVM's OpenMP runtime goes along, since a machine without LLVM lacks it.
if(OpenMP_omp_LIBRARY)
  file(REAL_PATH ${OpenMP_omp_LIBRARY} openmp)
  install(FILES ${openmp} DESTINATION ${CMAKE_INSTALL_LIBDIR}/tile COMPONENT tile)
endif()

write_basic_package_version_file(TileConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TileConfig.cmake cmake/StaticMlir.cmake ${PROJECT_BINARY_DIR}/TileConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT tile)

file(RELATIVE_PATH lib_to_include /${CMAKE_INSTALL_LIBDIR} /${CMAKE_INSTALL_INCLUDEDIR})
foreach(library IN ITEMS tile tile-runtime)
  file(CONFIGURE OUTPUT ${library}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@lib_to_include@

Name: @library@
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -l@library@
]])
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT tile)
endforeach()

# The dialect and the passes, for other MLIR tools.
set_target_properties(TilePipelines PROPERTIES EXPORT_NAME pipelines)
set_target_properties(TileDialect PROPERTIES EXPORT_NAME dialect)
install(TARGETS TileAnalysis TileBase TileConversion TileDialect TileHeaders TileLlvmHeaders TilePipelines
                TileTarget TileTransforms
        EXPORT TileMlirTargets COMPONENT tile ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/tile
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT TileMlirTargets NAMESPACE Tile:: DESTINATION ${package_folder} COMPONENT tile)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT tile
        FILES_MATCHING PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME tile)
set(CPACK_PACKAGE_CONTACT "The Tile project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libgcc-s1 (>= 12), libstdc++6 (>= 12), libzstd1, zlib1g")
include(CPack)
