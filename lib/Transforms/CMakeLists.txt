tile_mlir_library(
  TileTransforms
  PCH TileCorePch
  SOURCES AssignLayouts.cpp ChunkLoop.cpp Contract.cpp Explain.cpp PlaceBarriers.cpp ProgramSize.cpp Simplify.cpp
          Staging.cpp StripMine.cpp WidenOffsets.cpp
  LINK TileAnalysis MLIRTransforms)
