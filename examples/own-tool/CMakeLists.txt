# An MLIR tool with Tile's dialect and passes: cmake -B build -DCMAKE_PREFIX_PATH=<Tile's prefix>
cmake_minimum_required(VERSION 3.25)
project(OwnTool LANGUAGES C CXX)

find_package(Tile 0.1 REQUIRED COMPONENTS MLIR)

add_executable(own-opt own-opt.cpp)
target_link_libraries(own-opt PRIVATE Tile::pipelines MLIROptLib)
