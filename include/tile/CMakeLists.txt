add_custom_target(TileGeneratedHeaders)
file(GLOB_RECURSE tablegen_sources CONFIGURE_DEPENDS *.td)

# tile_tablegen(OUTPUT INPUT FLAG...)
function(tile_tablegen output input)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} --write-if-changed -I ${PROJECT_SOURCE_DIR}/include -I ${MLIR_INCLUDE_DIRS}
            ${CMAKE_CURRENT_SOURCE_DIR}/${input} -o ${path}
    DEPENDS ${tablegen_sources} VERBATIM)
  target_sources(TileGeneratedHeaders PRIVATE ${path})
endfunction()

foreach(part IN ITEMS "Dialect;dialect" "Types;typedef" "Attrs;attrdef" "Enums;enum"
                      "Interfaces;op-interface" "Ops;op")
  list(GET part 0 name)
  list(GET part 1 generator)
  set(input Dialect/TileBase.td)
  if(name STREQUAL Ops)
    set(input Dialect/TileOps.td)
  endif()
  tile_tablegen(Dialect/Tile${name}.h.inc ${input} -gen-${generator}-decls)
  tile_tablegen(Dialect/Tile${name}.cpp.inc ${input} -gen-${generator}-defs)
endforeach()
tile_tablegen(Transforms/Passes.h.inc Transforms/Passes.td -gen-pass-decls -name Transforms)
tile_tablegen(Conversion/Passes.h.inc Conversion/Passes.td -gen-pass-decls -name Conversion)

# The reference pages in docs/ are made from these by `./dev docs`.
tile_tablegen(Dialect/Dialect.md Dialect/TileOps.td -gen-dialect-doc -dialect tile)
tile_tablegen(Transforms/Passes.md Transforms/Passes.td -gen-pass-doc)
tile_tablegen(Conversion/Passes.md Conversion/Passes.td -gen-pass-doc)

set(pages ${PROJECT_BINARY_DIR}/docs/dialect.md ${PROJECT_BINARY_DIR}/docs/passes.md)
add_custom_command(
  OUTPUT ${pages}
  COMMAND ${CMAKE_COMMAND} -DFROM=${CMAKE_CURRENT_BINARY_DIR} -DTO=${PROJECT_BINARY_DIR}/docs
          -P ${PROJECT_SOURCE_DIR}/cmake/ReferencePages.cmake
  DEPENDS ${tablegen_sources} ${PROJECT_SOURCE_DIR}/cmake/ReferencePages.cmake VERBATIM)
add_custom_target(TileReferencePages ALL DEPENDS ${pages})
add_dependencies(TileReferencePages TileGeneratedHeaders)
