tile_mlir_library(
  TileTransforms
  PCH TileCorePch
  SOURCES AssignLayouts.cpp ChunkLoop.cpp Contract.cpp Explain.cpp PlaceBarriers.cpp ProgramSize.cpp
          Reloading.cpp RotateRows.cpp Simplify.cpp
          Staging.cpp StripMine.cpp UnrollLoads.cpp VersionChunks.cpp WidenOffsets.cpp
  LINK TileAnalysis MLIRTransforms)
