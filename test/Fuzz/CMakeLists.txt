# Every build compiles the targets, and one with libFuzzer's instrumentation links them.
string(REGEX MATCH fuzzer-no-link has_fuzzer "${CMAKE_CXX_FLAGS}")

function(tile_fuzz_part name)
  add_library(Tile${name} OBJECT ${name}.cpp)
  target_link_libraries(Tile${name} PUBLIC TileFrontend)
endfunction()

tile_fuzz_part(Fuzz)
tile_fuzz_part(MutateText)
foreach(subject IN ITEMS Syntax Source Mlir Tensor Bundle)
  tile_fuzz_part(${subject}Fuzzer)
  if(has_fuzzer)
    string(TOLOWER fuzz-${subject} program)
    add_executable(${program} $<TARGET_OBJECTS:Tile${subject}Fuzzer>)
    target_link_libraries(${program} PRIVATE TileFuzz TileMutateText TileCompiler TileRuntime TileTensor)
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
