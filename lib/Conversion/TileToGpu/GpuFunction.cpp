// The frame around a program: its arguments, its place in the grid and its share of the block.
// `LaunchDescriptor` and `forEachBlockLaunch` are the other side of this contract.
#include "TileToGpu/Program.h"

#include "llvm/ADT/StringExtras.h"

namespace tile::ir {
namespace {

/// The fields of `HiddenArguments`, one argument each.
struct Hidden {
  Hidden(Builder &b, Block &body) {
    status = body.addArgument(b.getI64Type(), b.getLoc());
    workspace = body.addArgument(b.getI64Type(), b.getLoc());
    for (Value &value : llvm::concat<Value>(programs, firstProgram))
      value = body.addArgument(b.getI32Type(), b.getLoc());
  }

  Value status, workspace;
  std::array<Value, 3> programs, firstProgram;
};

/// A GPU starts about one block a clock, so small programs must share blocks to keep it busy.
int64_t choosePrograms(Program &program, bool waits) {
  const int64_t blockThreads = program.threadBits <= laneBits ? 256 : 128;
  constexpr uint64_t blockSharedBytes = 48 << 10;
  // Only a warp, or a whole block, can wait for itself alone at no cost.
  const bool needsBlock =
      program.threadBits > laneBits &&
      program.kernel.walk([](BarrierOp) { return WalkResult::interrupt(); }).wasInterrupted();
  if (waits || needsBlock || program.workspaceBytes)
    return 1;
  const int64_t fitting = static_cast<int64_t>(
      llvm::bit_floor(blockSharedBytes / std::max<uint64_t>(program.sharedBytes, 1)));
  return std::max<int64_t>(1, std::min(blockThreads >> program.threadBits, fitting));
}

/// PTX takes only ASCII identifiers. Names that the compiler itself uses get a prefix too.
std::string getPtxName(StringRef kernel) {
  const bool isFree = !kernel.empty() && kernel != "_" && !llvm::isDigit(kernel.front()) &&
                      !kernel.starts_with("__nv") &&
                      !llvm::is_contained({"vprintf", "tile_shared", "WARP_SZ"}, kernel);
  std::string name = isFree ? "" : "k";
  for (char c : kernel)
    name += llvm::isAlnum(c) || c == '_' ? std::string(1, c) : "$" + llvm::toHex(StringRef(&c, 1));
  return name;
}

template <typename Op> Value query(Builder &b, unsigned axis) {
  return b.make<arith::IndexCastUIOp>(b.getI32Type(),
                                      Op::create(b, static_cast<gpu::Dimension>(axis)));
}

} // namespace

void makeGpuFunction(Program &program, gpu::GPUModuleOp module, bool waits) {
  func::FuncOp kernel = program.kernel;
  const int64_t programs = choosePrograms(program, waits);
  Block &body = kernel.front();
  Builder b(&body.front());
  b.setLoc(kernel.getLoc());
  Operation *first = &body.front();
  const Hidden hidden(b, body);

  std::array<Value, 3> ids;
  Value isInGrid = b.boolean(true), slot = b.i32(0);
  for (unsigned axis : llvm::seq(3)) {
    ids[axis] = query<gpu::BlockIdOp>(b, axis);
    const bool isShared = programs > 1 && axis < 2;
    if (isShared)
      ids[axis] = b.add(b.mul(ids[axis], query<gpu::BlockDimOp>(b, axis + 1)),
                        query<gpu::ThreadIdOp>(b, axis + 1));
    // Only a grid that needs workspace is cut along x.
    if (axis > 0 || program.workspaceBytes)
      ids[axis] = b.add(ids[axis], hidden.firstProgram[axis]);
    if (isShared)
      isInGrid =
          b.bitAnd(isInGrid, b.compare(Builder::Predicate::ult, ids[axis], hidden.programs[axis]));
  }
  if (programs > 1)
    slot = b.add(b.mul(query<gpu::ThreadIdOp>(b, 2), query<gpu::BlockDimOp>(b, 1)),
                 query<gpu::ThreadIdOp>(b, 1));
  program.sharedBase.replaceAllUsesWith(
      b.add(SharedBaseOp::create(b),
            b.resize(b.mul(slot, static_cast<int64_t>(program.sharedBytes)), 64, false)));
  program.workspaceBase.replaceAllUsesWith(
      b.add(hidden.workspace, b.mul(b.resize(query<gpu::BlockIdOp>(b, 0), 64, false),
                                    static_cast<int64_t>(program.workspaceBytes))));

  program.lowerGridOps(kernel, ids, hidden.programs, hidden.status);
  if (programs > 1) {
    Block *inside = scf::IfOp::create(b, isInGrid).thenBlock();
    inside->getOperations().splice(inside->begin(), body.getOperations(), first->getIterator(),
                                   body.getTerminator()->getIterator());
  }
  program.finish(kernel);
  lowerScalarOps(kernel);

  body.getTerminator()->erase();
  b.setInsertionPointToEnd(&body);
  gpu::ReturnOp::create(b);
  b.setInsertionPointToEnd(module.getBody());
  auto function = gpu::GPUFuncOp::create(b, getPtxName(kernel.getName()),
                                         b.getFunctionType(body.getArgumentTypes(), {}));
  function.getBody().takeBody(kernel.getBody());
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  setInteger(function, attr::threads, 1 << program.threadBits);
  if (const Attribute limit = kernel->getAttr(attr::maxRegisters))
    function->setAttr(attr::maxRegisters, limit);
  setInteger(function, attr::programsPerBlock, programs);
  setInteger(function, attr::sharedBytes, static_cast<int64_t>(program.sharedBytes));
  setInteger(function, attr::workspaceBytes, static_cast<int64_t>(program.workspaceBytes));
  kernel.erase();
}

} // namespace tile::ir
