# Uses an installed Tile: cmake -B build -DCMAKE_PREFIX_PATH=<its prefix>
cmake_minimum_required(VERSION 3.25)
project(Server LANGUAGES CXX)

find_package(Tile 0.1 REQUIRED)

add_executable(example-warm-up server.cpp)
target_link_libraries(example-warm-up PRIVATE Tile::tile)
add_executable(example-server server.cpp)
target_link_libraries(example-server PRIVATE Tile::runtime)
