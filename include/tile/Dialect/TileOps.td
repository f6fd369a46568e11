// All ops, by family.
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileBase.td"

include "tile/Dialect/IndexOps.td"
include "tile/Dialect/ElementwiseOps.td"
include "tile/Dialect/ShapeOps.td"
include "tile/Dialect/MemoryOps.td"
include "tile/Dialect/CollectiveOps.td"
include "tile/Dialect/DebugOps.td"
include "tile/Dialect/ThreadOps.td"
