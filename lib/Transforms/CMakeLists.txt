tile_mlir_library(
  TileTransforms
  PCH TileCorePch
  SOURCES AccessLayouts.cpp AllocateShared.cpp AssignLayouts.cpp CheckBounds.cpp ChunkLoop.cpp Contract.cpp
          Explain.cpp MergeReductions.cpp PlaceBarriers.cpp PlaceWaits.cpp PlanDots.cpp ProgramSize.cpp Reloading.cpp RotateRows.cpp Simplify.cpp
          StageDots.cpp Staging.cpp StreamLoads.cpp StripMine.cpp TakeTurns.cpp
          UnrollLoads.cpp VersionChunks.cpp WidenOffsets.cpp
  LINK TileAnalysis MLIRTransforms)
