// A kernel and its loader become the two sides of one branch on the warp's number.
#include "TileToGpu/GpuFunction.h"
#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

/// The registers of a thread at the start, and then in the kernel and in its loader.
struct RegisterSplit {
  unsigned start, kernel, loader;
};

/// The most registers that the products of one block take, with the other large tiles it passes on.
unsigned estimateRegisters(Program &program) {
  auto count = [&](Value tile) { return program.layoutOf(tile).registerCount(); };
  DenseMap<Block *, unsigned> held;
  program.kernel.walk([&](MmaOp op) { held[op->getBlock()] += count(op) + count(op.getA()) / 2; });
  constexpr unsigned large = 8;
  unsigned most = 0;
  for (auto [block, registers] : held) {
    for (Value passed : block->getTerminator()->getOperands())
      if (count(passed) >= large && !isa_and_present<MmaOp, MmaWaitOp>(passed.getDefiningOp()))
        registers += count(passed);
    most = std::max(most, registers);
  }
  return most;
}

/// The registers for what is loaded beside finished sums, such as a bias or a residual.
unsigned estimateEpilogue(Program &program) {
  unsigned bytes = 0;
  bool hasSums = false;
  program.kernel.walk([&](Operation *op) {
    hasSums |= isa<MmaOp>(op);
    if (auto load = dyn_cast<LoadOp>(op);
        load && hasSums && op->getBlock()->getOps<MmaOp>().empty())
      bytes += program.layoutOf(load).registerCount() * getElementBytes(load.getType());
  });
  return bytes / 4;
}

/// The assembler fits each instruction into the registers that a thread has at the start.
bool canStartWith(Program &program, unsigned registers) {
  constexpr unsigned besideSums = 32;
  return !program.kernel
              .walk([&](ThreadWgmmaOp op) {
                return WalkResult(success(op.getSums().size() + besideSums <= registers));
              })
              .wasInterrupted();
}

/// All threads of a block start with as many registers, which is too few for large sums. With
/// `wgmma`'s architecture, the loader can hand some of its own over.
std::optional<RegisterSplit> splitRegisters(Program &program, bool isLoaderLight) {
  if (!program.usesWarpgroups)
    return std::nullopt;
  const unsigned most = estimateRegisters(program);
  constexpr unsigned inAll = 512, unit = 8, leastOthers = 48, leastOfLoader = 32;
  // A spilled load is waited for at once, so an epilogue gets what the loader can do without.
  const unsigned epilogue = estimateEpilogue(program), usualOfLoader = isLoaderLight ? 56 : 104;
  const unsigned groups = 1 << (program.threadBits - warpgroupBits);
  auto splitFor = [&](unsigned blocks) {
    const unsigned start = llvm::alignDown(inAll / blocks / (groups + 1), unit),
                   total = start * (groups + 1),
                   needed = std::min(most + leastOthers + unit, (total - leastOfLoader) / groups),
                   wanted = std::min(needed + epilogue, (total - usualOfLoader) / groups),
                   kernel =
                       llvm::alignDown(needed > start ? std::max(needed, wanted) : needed, unit);
    return RegisterSplit{start, kernel, total - groups * kernel};
  };
  // A lone warpgroup waits for each of its products, so it needs other blocks beside it.
  constexpr unsigned manyBlocks = 3;
  const RegisterSplit split = splitFor(groups == 1 ? manyBlocks : 1);
  const bool fits = groups > 1 || (isLoaderLight && split.kernel >= most + leastOthers &&
                                   manyBlocks * (program.sharedBytes + SharedType::alignment) <=
                                       static_cast<uint64_t>(getSharedLimit(program.kernel)));
  return fits && split.kernel > split.start && canStartWith(program, split.start)
             ? std::optional(split)
             : std::nullopt;
}

/// Moves the loader into the kernel's function, where it gets the threads behind the kernel's.
void joinLoader(Program &program, Program &loader, const Channels &channels,
                std::optional<RegisterSplit> registers) {
  Block &body = program.kernel.front();
  Operation *first = &body.front();
  Builder b(program.kernel.getLoc(), first);
  const Value thread = query<gpu::ThreadIdOp>(b, 0);
  channels.initialize(b, thread, 1 << loader.threadBits);
  BarrierOp::create(b);
  // The assembler knows that a shuffled value is the same in a whole warp.
  const Value warp = program.shuffle(b, ShuffleMode::Index, thread, b.i32(0));
  auto branch =
      scf::IfOp::create(b, b.compare(Builder::Predicate::ult, warp, 1 << program.threadBits), true);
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

} // namespace

void makeGpuFunction(Program &program, Program &loader, const Channels &channels,
                     gpu::GPUModuleOp module) {
  program.sharedBytes = loader.sharedBytes;
  program.workspaceBytes = loader.workspaceBytes;
  if (program.workspaceBytes)
    program.kernel->removeAttr(attr::persistent);
  const std::optional<RegisterSplit> registers = splitRegisters(program, channels.sendsOnlyBoxes);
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
