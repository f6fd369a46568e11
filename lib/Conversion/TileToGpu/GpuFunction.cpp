#include "TileToGpu/GpuFunction.h"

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

/// Whether the kernel has a barrier for all its threads.
bool synchronizesAll(func::FuncOp kernel) {
  return kernel.walk([](BarrierOp op) { return WalkResult(success(op.getThreads().has_value())); })
      .wasInterrupted();
}

/// A GPU starts about one block a clock, so small programs must share blocks to keep it busy.
int64_t choosePrograms(Program &program, bool waits) {
  const int64_t blockThreads = program.threadBits <= laneBits ? 256 : 128;
  constexpr uint64_t blockSharedBytes = 48 << 10;
  // Only a warp, or a whole block, can wait for itself alone at no cost.
  const bool needsBlock = program.threadBits > laneBits && synchronizesAll(program.kernel);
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

/// Gives the program its place in the grid, among the `programs` of its block.
std::array<Value, 3> placeInGrid(Program &program, Builder &b, const Hidden &hidden,
                                 int64_t programs) {
  Operation *first = &*b.getInsertionPoint();
  std::array<Value, 3> ids;
  Value isInGrid = b.boolean(true);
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
    moveRest(first, scf::IfOp::create(b, isInGrid).thenBlock());
  return ids;
}

/// Makes the block run every `gridDim.x`th program, counted with x fastest.
std::array<Value, 3> loopOverGrid(Builder &b, const Hidden &hidden, bool synchronizes) {
  Operation *first = &*b.getInsertionPoint();
  auto carry = [&](Value x, Value y, Value z) {
    auto divide = [&]() -> SmallVector<Value> {
      const Value sum = b.add(y, b.make<arith::DivUIOp>(x, hidden.programs[0]));
      return {b.make<arith::RemUIOp>(x, hidden.programs[0]),
              b.make<arith::RemUIOp>(sum, hidden.programs[1]),
              b.add(z, b.make<arith::DivUIOp>(sum, hidden.programs[1]))};
    };
    return b.branch(b.compare(Builder::Predicate::uge, x, hidden.programs[0]), divide,
                    [&] { return SmallVector<Value>{x, y, z}; });
  };
  const Value zero = b.i32(0);
  const SmallVector<Value> initial = {query<gpu::BlockIdOp>(b, 0), zero, zero};
  auto loop = scf::WhileOp::create(b, ValueRange(initial).getTypes(), initial, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  const ValueRange sums = loop.getBeforeArguments();
  const SmallVector<Value> next = carry(sums[0], sums[1], sums[2]);
  scf::ConditionOp::create(b, b.compare(Builder::Predicate::ult, next[2], hidden.programs[2]),
                           next);

  b.setInsertionPointToStart(loop.getAfterBody());
  const ValueRange ids = loop.getAfterArguments();
  // The next program reuses the shared memory.
  if (synchronizes)
    BarrierOp::create(b);
  scf::YieldOp::create(b, ValueRange{b.add(ids[0], query<gpu::GridDimOp>(b, 0)), ids[1], ids[2]});
  moveRest(first, loop.getAfterBody());
  return {ids[0], ids[1], ids[2]};
}

} // namespace

void moveRest(Operation *first, Block *target) {
  Block *source = first->getBlock();
  target->getOperations().splice(target->begin(), source->getOperations(), first->getIterator(),
                                 source->getTerminator()->getIterator());
}

void frame(Program &program, int64_t programs, bool isPersistent) {
  func::FuncOp kernel = program.kernel;
  const bool synchronizes = synchronizesAll(kernel);
  Builder b(&kernel.front().front());
  b.setLoc(kernel.getLoc());
  const Hidden hidden(b, kernel.front());
  Value slot = b.i32(0);
  if (programs > 1)
    slot = b.add(b.mul(query<gpu::ThreadIdOp>(b, 2), query<gpu::BlockDimOp>(b, 1)),
                 query<gpu::ThreadIdOp>(b, 1));
  program.sharedBase.replaceAllUsesWith(
      b.add(SharedBaseOp::create(b),
            b.resize(b.mul(slot, static_cast<int64_t>(program.sharedBytes)), 64, false)));
  program.workspaceBase.replaceAllUsesWith(
      b.add(hidden.workspace, b.mul(b.resize(query<gpu::BlockIdOp>(b, 0), 64, false),
                                    static_cast<int64_t>(program.workspaceBytes))));
  for (Value variable : program.variables) {
    variable.getDefiningOp()->setOperand(0, b.i32(1));
    variable.getDefiningOp()->moveBefore(&*b.getInsertionPoint());
    LLVM::StoreOp::create(b, b.i32(0), variable);
  }

  const std::array<Value, 3> ids = isPersistent ? loopOverGrid(b, hidden, synchronizes)
                                                : placeInGrid(program, b, hidden, programs);
  program.lowerGridOps(kernel, ids, hidden.programs, hidden.status);
  program.finish(kernel);
  lowerScalarOps(kernel);
}

void moveToGpuFunction(Program &program, gpu::GPUModuleOp module, int64_t threads,
                       int64_t programs) {
  func::FuncOp kernel = program.kernel;
  Block &body = kernel.front();
  Builder b(kernel.getLoc(), body.getTerminator());
  gpu::ReturnOp::create(b);
  body.back().erase();
  b.setInsertionPointToEnd(module.getBody());
  auto function = gpu::GPUFuncOp::create(b, getPtxName(kernel.getName()),
                                         b.getFunctionType(body.getArgumentTypes(), {}));
  function.getBody().takeBody(kernel.getBody());
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  setInteger(function, attr::threads, threads);
  for (StringRef name : {attr::maxRegisters, attr::persistent, attr::tensorMaps})
    if (const Attribute value = kernel->getAttr(name))
      function->setAttr(name, value);
  setInteger(function, attr::programsPerBlock, programs);
  setInteger(function, attr::sharedBytes, static_cast<int64_t>(program.sharedBytes));
  setInteger(function, attr::workspaceBytes, static_cast<int64_t>(program.workspaceBytes));
  kernel.erase();
}

void makeGpuFunction(Program &program, gpu::GPUModuleOp module, bool waits) {
  const int64_t programs = choosePrograms(program, waits);
  frame(program, programs, /*isPersistent=*/false);
  moveToGpuFunction(program, module, 1 << program.threadBits, programs);
}

} // namespace tile::ir
