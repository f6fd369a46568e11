#include "Common/Registers.h"
#include "Threads/MatrixOps.h"
#include "tile/Runtime/HostCalls.h"

namespace tile::ir {

#define GEN_PASS_DEF_THREADSTOSIMPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

using host::SimRegisters;

/// A program that does not look at the old value cannot act on what others have done.
uint32_t getKind(ThreadAtomicOp op) {
  return host::Write | host::Polls | (isRelease(op.getOrdering()) ? host::Releases : 0) |
         (isAcquire(op.getOrdering()) && !op->use_empty() ? host::Acquires : 0);
}

class SimLowering {
public:
  SimLowering(gpu::GPUFuncOp function, SiteTable &sites) : function(function), sites(sites) {}

  /// Makes the `host::SimEntry`.
  void run() {
    Builder b(function->getParentOp());
    const Type pointer = LLVM::LLVMPointerType::get(b.getContext());
    auto entry = func::FuncOp::create(b, getHostEntryName(function.getName()),
                                      b.getFunctionType({pointer, pointer}, {}));
    for (StringRef name : {attr::threads, attr::programsPerBlock, attr::sharedBytes,
                           attr::workspaceBytes, attr::persistent, attr::tensorMaps})
      if (Attribute value = function->getAttr(name))
        entry->setAttr(name, value);
    Block *body = entry.addEntryBlock();
    b.setInsertionPointToStart(body);
    registers = entry.getArgument(1);
    PackedReader packed(entry.getArgument(0));
    ArrayRef<BlockArgument> arguments = function.getArguments();
    if (function->hasAttr(attr::tensorMaps)) {
      // The simulator's maps start at their own address.
      arguments = arguments.drop_back();
      Value(arguments.consume_back())
          .replaceAllUsesWith(
              loadField(b, registers, offsetof(SimRegisters, tensorMaps), b.getI64Type()));
    }
    for (Value argument : arguments)
      argument.replaceAllUsesWith(packed.read(b, argument.getType()));
    func::ReturnOp::create(b);
    Block &old = function.front();
    body->getOperations().splice(body->getTerminator()->getIterator(), old.getOperations(),
                                 old.begin(), old.getTerminator()->getIterator());

    entry.walk([&](Operation *op) {
      Builder at(op);
      if (const std::optional<SmallVector<Value>> results = lowerMatrixOpToSim(at, op, sites)) {
        op->replaceAllUsesWith(*results);
        op->erase();
      } else if (const std::optional<Value> result = lower(at, op)) {
        if (*result)
          op->getResult(0).replaceAllUsesWith(*result);
        op->erase();
      }
    });
  }

private:
  Value readRegister(Builder &b, size_t field, gpu::Dimension axis) {
    return loadField(b, registers, field + sizeof(uint32_t) * static_cast<size_t>(axis),
                     b.getI32Type());
  }
  Value readIndex(Builder &b, size_t field, gpu::Dimension axis) {
    return b.make<arith::IndexCastUIOp>(b.getIndexType(), readRegister(b, field, axis));
  }
  Value addSite(Builder &b) { return b.i32(sites.add(b.getLoc())); }

  /// Calls the simulator's check, then `access`, if the predicate holds.
  SmallVector<Value> checkAccess(Builder &b, Space space, Value address, Value predicate, Type type,
                                 uint32_t kind, ValueRange others,
                                 function_ref<SmallVector<Value>(Value)> access) {
    auto branch = scf::IfOp::create(b, others.getTypes(), predicate, true, true);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, others);
    b.setInsertionPointToStart(branch.thenBlock());
    const int64_t bytes = getElementBytes(type) *
                          (isa<VectorType>(type) ? cast<VectorType>(type).getNumElements() : 1);
    callExternal(b, "tile_sim_access", nullptr,
                 {address, b.i32(bytes), b.i32(kind | (space == Space::Shared ? host::Shared : 0)),
                  addSite(b)});
    scf::YieldOp::create(b, access(toPointer(b, address)));
    return branch.getResults();
  }

  /// Nothing for an op that stays.
  std::optional<Value> lower(Builder &b, Operation *op) {
    return llvm::TypeSwitch<Operation *, std::optional<Value>>(op)
        .Case([&](gpu::ThreadIdOp id) {
          return readIndex(b, offsetof(SimRegisters, threadId), id.getDimension());
        })
        .Case([&](gpu::BlockDimOp id) {
          return readIndex(b, offsetof(SimRegisters, blockDim), id.getDimension());
        })
        .Case([&](gpu::BlockIdOp id) {
          return readIndex(b, offsetof(SimRegisters, blockId), id.getDimension());
        })
        .Case([&](gpu::GridDimOp id) {
          return readIndex(b, offsetof(SimRegisters, gridDim), id.getDimension());
        })
        .Case([&](SharedBaseOp) {
          return loadField(b, registers, offsetof(SimRegisters, sharedMemory), b.getI64Type());
        })
        .Case([&](BarrierOp barrier) {
          const int64_t threads =
              barrier.getThreads().value_or(getInteger(function, attr::threads, 1));
          return callExternal(b, "tile_sim_barrier", nullptr,
                              {b.i32(barrier.getTeam()), b.i32(threads), addSite(b)});
        })
        .Case([&](ThreadShuffleOp shuffle) {
          Value source = shuffle.getLane();
          if (shuffle.getMode() == ShuffleMode::Xor)
            source = b.bitXor(source,
                              readRegister(b, offsetof(SimRegisters, threadId), gpu::Dimension::x));
          return callExternal(b, "tile_sim_shuffle", b.getI32Type(),
                              {shuffle.getValue(), source, addSite(b)});
        })
        .Case([&](ThreadLoadOp load) {
          return checkAccess(
                     b, load.getSpace(), load.getAddress(), load.getPredicate(), load.getType(),
                     load.getIsVolatile() ? host::Polls | host::Acquires : 0, load.getOther(),
                     [&](Value pointer) {
                       return SmallVector<Value>{LLVM::LoadOp::create(b, load.getType(), pointer)};
                     })
              .front();
        })
        .Case([&](ThreadStoreOp store) {
          checkAccess(b, store.getSpace(), store.getAddress(), store.getPredicate(),
                      store.getValue().getType(), host::Write, {}, [&](Value pointer) {
                        LLVM::StoreOp::create(b, store.getValue(), pointer);
                        return SmallVector<Value>();
                      });
          return Value();
        })
        .Case([&](ThreadAtomicOp atomic) {
          return checkAccess(b, atomic.getSpace(), atomic.getAddress(), atomic.getPredicate(),
                             atomic.getType(), getKind(atomic), b.zero(atomic.getType()),
                             [&](Value pointer) {
                               return SmallVector<Value>{
                                   updateAtomically(b, atomic.getKind(), pointer, atomic.getValue(),
                                                    atomic.getExpected())};
                             })
              .front();
        })
        .Default(std::nullopt);
  }

  gpu::GPUFuncOp function;
  SiteTable &sites;
  Value registers;
};

struct ThreadsToSimPass : impl::ThreadsToSimPassBase<ThreadsToSimPass> {
  void runOnOperation() override {
    SiteTable sites(getOperation());
    const auto modules = llvm::to_vector(getOperation().getOps<gpu::GPUModuleOp>());
    if (modules.empty()) {
      getOperation().emitError("this pass works on a gpu.func; run tile-distribute first");
      return signalPassFailure();
    }
    for (gpu::GPUModuleOp module : modules) {
      for (gpu::GPUFuncOp function : module.getOps<gpu::GPUFuncOp>())
        SimLowering(function, sites).run();
      module.erase();
    }
  }
};

} // namespace
} // namespace tile::ir
