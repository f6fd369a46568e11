tile_mlir_library(
  TileAnalysis
  PCH TileCorePch
  SOURCES Bounds.cpp Carried.cpp Dependence.cpp IndexAnalysis.cpp KernelSummary.cpp LinearSystem.cpp
          Occupancy.cpp Recomputable.cpp Remarks.cpp
  LINK TileDialect)
