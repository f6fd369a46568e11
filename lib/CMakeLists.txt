add_subdirectory(Runtime)
add_subdirectory(Operators)
add_subdirectory(Dialect)
add_subdirectory(Analysis)
add_subdirectory(Transforms)
add_subdirectory(Conversion)
add_subdirectory(Target)
add_subdirectory(Compiler)
add_subdirectory(Tensor)

# The library that users link. LLVM and MLIR are inside it, with their symbols hidden.
add_library(tile SHARED $<TARGET_OBJECTS:TileRuntime> $<TARGET_OBJECTS:TileOperators>
                        $<TARGET_OBJECTS:TileCompiler> $<TARGET_OBJECTS:TileTensor>)
add_library(Tile::tile ALIAS tile)
target_link_libraries(tile PUBLIC TileHeaders PRIVATE TileCompiler TileTensor)
target_compile_features(tile PUBLIC cxx_std_20)
target_link_options(tile PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/libtile.map LINKER:--no-undefined)
