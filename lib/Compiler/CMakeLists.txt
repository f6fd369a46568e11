tile_mlir_library(
  TileCompiler
  PCH TileLoweringPch
  SOURCES Compilation.cpp MlirSource.cpp Module.cpp Pipelines.cpp PointwiseSource.cpp Source.cpp
  LINK TileFrontend TileTarget TileTransforms MLIRBuiltinToLLVMIRTranslation MLIRFuncInlinerExtension
       MLIRGPUToLLVMIRTranslation MLIRGPUToNVVMTransforms MLIRLLVMToLLVMIRTranslation
       MLIRNVVMToLLVMIRTranslation MLIRParser MLIRReconcileUnrealizedCasts)
