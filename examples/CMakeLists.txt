foreach(example IN ITEMS add documented-kernels operators)
  add_executable(example-${example} ${example}.cpp)
  target_link_libraries(example-${example} PRIVATE Tile::tile)
endforeach()
