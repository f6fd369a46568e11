add_library(tile-bench-bridge MODULE Bridge.cpp)
target_link_libraries(tile-bench-bridge PRIVATE Tile::tile)

find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(tile-bench-loops MODULE Loops.cpp)
target_compile_options(tile-bench-loops PRIVATE -O3 -march=native)
target_link_libraries(tile-bench-loops PRIVATE OpenMP::OpenMP_CXX)
