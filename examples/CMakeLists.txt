# The folders are projects of their own, which the tests also build against an installed Tile.
foreach(example IN ITEMS add documented-kernels operators tensor-cores)
  add_executable(example-${example} ${example}.cpp)
  target_link_libraries(example-${example} PRIVATE Tile::tile)
endforeach()

add_executable(example-warm-up server/server.cpp)
target_link_libraries(example-warm-up PRIVATE Tile::tile)
add_executable(example-server server/server.cpp)
target_link_libraries(example-server PRIVATE Tile::runtime)

# These are built only by the tests. The targets tell the linter how to read them.
add_library(example-sources OBJECT EXCLUDE_FROM_ALL c/add.c own-tool/own-opt.cpp)
target_link_libraries(example-sources PRIVATE TileLlvmHeaders)
