add_executable(tile-opt tile-opt/tile-opt.cpp)
target_link_libraries(tile-opt PRIVATE TilePipelines MLIROptLib)

foreach(tool IN ITEMS tile-compile tile-run)
  add_executable(${tool} ${tool}/${tool}.cpp)
  target_include_directories(${tool} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${tool} PRIVATE TILE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${tool} PRIVATE Tile::tile TileLlvmHeaders LLVMSupport)
endforeach()
