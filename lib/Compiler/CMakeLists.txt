tile_mlir_library(
  TilePipelines
  PCH TileLoweringPch
  SOURCES Pipelines.cpp
  LINK TileTarget TileTransforms MLIRBuiltinToLLVMIRTranslation MLIRFuncInlinerExtension
       MLIRGPUToLLVMIRTranslation MLIRGPUToNVVMTransforms MLIRLLVMToLLVMIRTranslation
       MLIRNVVMToLLVMIRTranslation MLIRReconcileUnrealizedCasts)

tile_mlir_library(
  TileCompiler
  PCH TileLoweringPch
  SOURCES BundleWriter.cpp Compilation.cpp Descriptor.cpp Limits.cpp MlirSource.cpp PointwiseSource.cpp Source.cpp
          SourceKernel.cpp SourceModule.cpp
  LINK TileFrontend TilePipelines MLIRParser)
