// The frame around a program: its arguments, its place in the grid and its share of the block.
// `LaunchDescriptor` and `forEachBlockLaunch` are the other side of this contract.
#include "TileToGpu/Channels.h"
#include "tile/Dialect/MmaLayouts.h"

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

template <typename Op> Value query(Builder &b, unsigned axis) {
  return b.make<arith::IndexCastUIOp>(b.getI32Type(),
                                      Op::create(b, static_cast<gpu::Dimension>(axis)));
}

/// Moves the ops from `first` to the end of its block to the start of `target`.
void moveRest(Operation *first, Block *target) {
  Block *source = first->getBlock();
  target->getOperations().splice(target->begin(), source->getOperations(), first->getIterator(),
                                 source->getTerminator()->getIterator());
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
  auto carry = [&](Value x, Value y, Value z) -> SmallVector<Value> {
    y = b.add(y, b.make<arith::DivUIOp>(x, hidden.programs[0]));
    z = b.add(z, b.make<arith::DivUIOp>(y, hidden.programs[1]));
    return {b.make<arith::RemUIOp>(x, hidden.programs[0]),
            b.make<arith::RemUIOp>(y, hidden.programs[1]), z};
  };
  const Value zero = b.i32(0);
  const SmallVector<Value> initial = {query<gpu::BlockIdOp>(b, 0), zero, zero};
  auto loop = scf::WhileOp::create(b, ValueRange(initial).getTypes(), initial, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  const ValueRange sums = loop.getBeforeArguments();
  const SmallVector<Value> next = carry(sums[0], sums[1], sums[2]);
  scf::ConditionOp::create(b, b.compare(Builder::Predicate::ult, next[2], hidden.programs[2]), next);

  b.setInsertionPointToStart(loop.getAfterBody());
  const ValueRange ids = loop.getAfterArguments();
  // The next program reuses the shared memory.
  if (synchronizes)
    BarrierOp::create(b);
  scf::YieldOp::create(b, ValueRange{b.add(ids[0], query<gpu::GridDimOp>(b, 0)), ids[1], ids[2]});
  moveRest(first, loop.getAfterBody());
  return {ids[0], ids[1], ids[2]};
}

/// Leaves only per-thread ops in the program's function, and adds the hidden arguments.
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

/// The registers of a thread at the start, and then in the kernel and in its loader.
struct RegisterSplit {
  unsigned start, kernel, loader;
};

/// All threads of a block start with as many registers, which is too few for large sums. With
/// `wgmma`'s architecture, the loader can hand some of its own over.
std::optional<RegisterSplit> splitRegisters(Program &program) {
  if (!program.usesWarpgroups || program.threadBits == warpgroupBits)
    return std::nullopt;
  constexpr unsigned inAll = 512, unit = 8, otherRegisters = 56, leastOfLoader = 32;
  DenseMap<Block *, unsigned> held;
  unsigned most = 0;
  program.kernel.walk([&](MmaOp op) {
    unsigned &count = held[op->getBlock()];
    count += program.layoutOf(op).registerCount() + program.layoutOf(op.getA()).registerCount() / 2;
    most = std::max(most, count);
  });
  const unsigned groups = 1 << (program.threadBits - warpgroupBits),
                 start = llvm::alignDown(inAll / (groups + 1), unit), total = start * (groups + 1);
  unsigned kernel = llvm::alignDown(std::min(most + otherRegisters, (total - leastOfLoader) / groups), unit);
  if (const char *x = getenv("X_REGS"))
    kernel = atoi(x);
  if (kernel <= start)
    return std::nullopt;
  return RegisterSplit{start, kernel, total - groups * kernel};
}

/// Moves the loader into the kernel's function, where it gets the threads behind the kernel's.
void joinLoader(Program &program, Program &loader, const Channels &channels,
                std::optional<RegisterSplit> registers) {
  Block &body = program.kernel.front();
  Operation *first = &body.front();
  Builder b(program.kernel.getLoc(), first);
  const Value thread = query<gpu::ThreadIdOp>(b, 0);
  b.when(b.equal(thread, 0),
         [&] { channels.initialize(b, SharedBaseOp::create(b), 1 << loader.threadBits); });
  BarrierOp::create(b);
  // The assembler knows that a shuffled value is the same in a whole warp.
  const Value warp = program.shuffle(b, ShuffleMode::Index, thread, b.i32(0));
  auto branch = scf::IfOp::create(
      b, b.compare(Builder::Predicate::ult, warp, 1 << program.threadBits), true);
  moveRest(first, branch.thenBlock());
  moveRest(&loader.kernel.front().front(), branch.elseBlock());
  for (auto [from, to] : llvm::zip(loader.kernel.getArguments(), body.getArguments()))
    from.replaceAllUsesWith(to);
  b.setInsertionPoint(branch.elseYield());
  ThreadFenceOp::create(b, Fence::Copies);

  for (auto [team, region] : llvm::enumerate(branch->getRegions())) {
    region.walk([&](BarrierOp barrier) {
      if (barrier.getThreads())
        return;
      barrier.setTeam(team + 1);
      barrier.setThreads(1 << (team ? loader : program).threadBits);
    });
    for (auto variable : llvm::to_vector(region.getOps<LLVM::AllocaOp>())) {
      variable->moveBefore(&body.front());
      variable->setOperand(0, Builder(variable).i32(1));
    }
    b.setInsertionPointToStart(&region.front());
    if (registers)
      ThreadRegistersOp::create(b, team ? registers->loader : registers->kernel);
  }
  if (registers)
    setInteger(program.kernel, attr::maxRegisters, registers->start);
  loader.kernel.erase();
}

void moveToGpuFunction(Program &program, gpu::GPUModuleOp module, int64_t threads, int64_t programs) {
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

} // namespace

void makeGpuFunction(Program &program, gpu::GPUModuleOp module, bool waits) {
  const int64_t programs = choosePrograms(program, waits);
  frame(program, programs, /*isPersistent=*/false);
  moveToGpuFunction(program, module, 1 << program.threadBits, programs);
}

void makeGpuFunction(Program &program, Program &loader, const Channels &channels,
                     gpu::GPUModuleOp module) {
  program.sharedBytes = loader.sharedBytes;
  program.workspaceBytes = loader.workspaceBytes;
  if (program.workspaceBytes || getenv("X_ONCE"))
    program.kernel->removeAttr(attr::persistent);
  const std::optional<RegisterSplit> registers = splitRegisters(program);
  for (Program *team : {&program, &loader})
    frame(*team, 1, program.kernel->hasAttr(attr::persistent));
  joinLoader(program, loader, channels, registers);
  if (!channels.tensorMaps.empty()) {
    setTensorMaps(program.kernel, channels.tensorMaps);
    Builder b(program.kernel);
    Block &body = program.kernel.front();
    Value(channels.mapBase).replaceAllUsesWith(body.addArgument(b.getI64Type(), b.getLoc()));
    channels.mapBase.getDefiningOp()->erase();
    body.addArgument(LLVM::LLVMPointerType::get(b.getContext()), b.getLoc());
  }
  moveToGpuFunction(program, module, (1 << program.threadBits) + (1 << loader.threadBits), 1);
}

} // namespace tile::ir
