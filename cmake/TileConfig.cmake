# find_package(Tile) gives Tile::tile and Tile::runtime, which need no LLVM.
# With COMPONENTS MLIR it also gives Tile::dialect and Tile::pipelines, and finds MLIR 22 for them.

include(${CMAKE_CURRENT_LIST_DIR}/TileTargets.cmake)

foreach(component IN LISTS Tile_FIND_COMPONENTS)
  if(component STREQUAL MLIR)
    include(${CMAKE_CURRENT_LIST_DIR}/StaticMlir.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/TileMlirTargets.cmake)
    set_property(TARGET Tile::TileLlvmHeaders APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES
                                                              ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
  else()
    set(Tile_FOUND FALSE)
    set(Tile_NOT_FOUND_MESSAGE "Tile has no component ${component}; it has only MLIR")
  endif()
endforeach()
