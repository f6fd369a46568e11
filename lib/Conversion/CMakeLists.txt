tile_mlir_library(
  TileConversion
  PCH TileLoweringPch
  SOURCES HostToLlvm.cpp Common/Branches.cpp Common/Elements.cpp Common/Host.cpp Common/MaskTests.cpp
          Common/Registers.cpp
          Arithmetic/ByteArithmetic.cpp Arithmetic/ExpandArithmetic.cpp Arithmetic/FloatFormats.cpp Arithmetic/MathCalls.cpp
          Threads/GpuToNvvm.cpp Threads/Lockstep.cpp Threads/MatrixOpsToNvvm.cpp Threads/MatrixOpsToSim.cpp
          Threads/ThreadsToNvvm.cpp Threads/ThreadsToSim.cpp
          TileToCpu/Vectorize.cpp TileToCpu/VectorizeAccesses.cpp TileToCpu/VectorizeCollectives.cpp
          TileToCpu/VectorizeDot.cpp TileToCpu/Vectors.cpp
          TileToGpu/Boxes.cpp TileToGpu/Channels.cpp TileToGpu/Distribute.cpp TileToGpu/GpuFunction.cpp
          TileToGpu/JoinLoader.cpp TileToGpu/LowerAccesses.cpp
          TileToGpu/LowerExchange.cpp TileToGpu/LowerMma.cpp TileToGpu/LowerReduce.cpp TileToGpu/LowerScan.cpp
          TileToGpu/Prefixes.cpp TileToGpu/Program.cpp TileToGpu/Schedule.cpp TileToGpu/SharedTile.cpp
  LINK TileAnalysis MLIRArithToLLVM MLIRControlFlowToLLVM MLIRFuncToLLVM MLIRGPUDialect MLIRGPUToNVVMTransforms
       MLIRNVVMDialect
       MLIRSCFToControlFlow MLIRUBToLLVM MLIRVectorToLLVM)
target_include_directories(TileConversion PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
