add_library(tile-bench-bridge MODULE BareLaunch.cpp Bridge.cpp LaunchBridge.cpp OperatorBridge.cpp)
target_link_libraries(tile-bench-bridge PRIVATE Tile::tile ${CMAKE_DL_LIBS})

add_library(tile-bench-loops MODULE Loops.cpp)
target_compile_options(tile-bench-loops PRIVATE -O3 -march=native -fno-sanitize=all)
target_link_libraries(tile-bench-loops PRIVATE OpenMP::OpenMP_CXX)
