foreach(example IN ITEMS add documented-kernels)
  add_executable(example-${example} ${example}.cpp)
  target_link_libraries(example-${example} PRIVATE Tile::tile)
endforeach()
