tile_mlir_library(
  TileAnalysis
  PCH TileCorePch
  SOURCES Carried.cpp Dependence.cpp IndexAnalysis.cpp KernelSummary.cpp Recomputable.cpp Remarks.cpp
  LINK TileDialect)
