tile_mlir_library(
  TileDialect
  PCH TileCorePch
  SOURCES Builder.cpp CollectiveOps.cpp DebugOps.cpp ElementwiseOps.cpp IndexOps.cpp
          KernelAttributes.cpp Layout.cpp MathTable.cpp MatrixOps.cpp MemoryOps.cpp MmaLayouts.cpp
          ShapeOps.cpp TileDialect.cpp Types.cpp VerifyKernel.cpp
  LINK TileBase MLIRArithDialect MLIRFuncDialect MLIRMathDialect MLIRSCFDialect MLIRTransformUtils MLIRVectorDialect)
