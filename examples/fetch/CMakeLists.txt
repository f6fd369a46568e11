# Builds Tile as part of this project: cmake -B build -DTILE_URL=<its git URL>
cmake_minimum_required(VERSION 3.25)
project(Fetching LANGUAGES C CXX)

include(FetchContent)
FetchContent_Declare(Tile GIT_REPOSITORY ${TILE_URL} GIT_TAG main)
FetchContent_MakeAvailable(Tile)

# Only what is linked is built. Tile::tile has the compiler too.
add_executable(example-server ../server/server.cpp)
target_link_libraries(example-server PRIVATE Tile::runtime)
