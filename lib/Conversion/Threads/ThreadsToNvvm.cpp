// Accesses are inline PTX, since LLVM has neither predicated loads nor cache hints.
#include "Threads/Instruction.h"
#include "Threads/Lockstep.h"
#include "Threads/MatrixOps.h"
#include "tile/Runtime/LaunchDescriptor.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile::ir {

#define GEN_PASS_DEF_THREADSTONVVMPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

/// The registers of an access. PTX has none narrower than 16 bits.
class Words {
public:
  explicit Words(Type type) : type(type) {
    const unsigned total = getElementBits(type) *
                           (isa<VectorType>(type) ? cast<VectorType>(type).getNumElements() : 1);
    bits = std::min(total, std::max(getElementBits(type), 32U));
    count = total / bits;
  }

  SmallVector<Value> split(Builder &b, Value value) const {
    const Type word = b.getIntegerType(bits);
    return llvm::map_to_vector(
        splitVector(b, reinterpret(b, value, count > 1 ? VectorType::get(count, word) : word)),
        [&](Value part) { return b.resize(part, std::max(bits, 16U), false); });
  }
  Value join(Builder &b, ArrayRef<Value> parts) const {
    return reinterpret(b, count > 1 ? joinScalars(b, parts) : b.resize(parts.front(), bits, false),
                       type);
  }
  std::string suffix() const {
    return (count > 1 ? ".v" + std::to_string(count) : "") + ".b" + std::to_string(bits);
  }

private:
  Type type;
  unsigned bits, count;
};

/// PTX takes a cache operator or an eviction priority, never both.
template <typename Op> std::string getQualifiers(Op op, bool isVolatile) {
  std::string text = (isVolatile ? ".volatile." : ".") + stringifySpace(op.getSpace()).str();
  if (isVolatile || op.getSpace() == Space::Shared)
    return text;
  if (std::optional<Cache> cache = op.getCache())
    return text + "." + stringifyCache(*cache).str();
  std::optional<Eviction> eviction = op.getEviction();
  return eviction ? text + ".L1::" + stringifyEviction(*eviction).str() : text;
}

Value lowerLoad(Builder &b, ThreadLoadOp op) {
  const Words words(op.getType());
  const SmallVector<Value> others = words.split(b, op.getOther());
  Instruction ptx(b);
  const std::string targets = ptx.results(ValueRange(others).getTypes());
  const std::string guard = ptx.guard(op.getPredicate()),
                    address = ptx.address(op.getSpace(), op.getAddress());
  if (!guard.empty())
    for (auto [i, other] : llvm::enumerate(others))
      ptx.preset(i, other);
  return words.join(b, ptx.emit(guard + "ld" + getQualifiers(op, op.getIsVolatile()) +
                                words.suffix() + " " + targets + ", " + address + ";"));
}

void lowerStore(Builder &b, ThreadStoreOp op) {
  const Words words(op.getValue().getType());
  Instruction ptx(b);
  const std::string guard = ptx.guard(op.getPredicate()),
                    address = ptx.address(op.getSpace(), op.getAddress());
  const std::string sources = ptx.inputs(words.split(b, op.getValue()));
  ptx.emit(guard + "st" + getQualifiers(op, false) + words.suffix() + " " + address + ", " +
           sources + ";");
}

/// bf16 has an atomic add only from sm_90 on, so it is a loop around a `cas`.
std::string spellBfloatAdd(StringRef prefix, StringRef old, StringRef address, StringRef value) {
  return llvm::formatv("{{ .reg .b16 seen, sum, one; .reg .pred again; mov.b16 one, 0x3f80; "
                       "mov.b16 {1}, 0; retry: mov.b16 seen, {1}; "
                       "fma.rn.bf16 sum, seen, one, {3}; {0}.cas.b16 {1}, {2}, seen, sum; "
                       "setp.ne.b16 again, {1}, seen; @again bra retry; }",
                       prefix, old, address, value);
}

Value lowerAtomic(Builder &b, ThreadAtomicOp op, unsigned arch) {
  const Type type = op.getType();
  const AtomicKind kind = op.getKind();
  const std::string bits = std::to_string(getElementBits(type));
  std::string operation = stringifyAtomicKind(kind).str() + ".b" + bits;
  if (kind == AtomicKind::Add)
    operation = type.isBF16()  ? "add.noftz.bf16"
                : type.isF16() ? "add.noftz.f16"
                               : (isa<FloatType>(type) ? "add.f" : "add.u") + bits;
  else if (kind >= AtomicKind::Max && kind <= AtomicKind::UMin)
    operation = stringifyAtomicKind(kind).take_back(3).str() +
                (kind >= AtomicKind::UMax ? ".u" : ".s") + bits;
  else if (kind == AtomicKind::Exchange)
    operation = "exch.b" + bits;

  // A result that is not used acquires nothing, and need not be waited for.
  const bool isUsed = !op->use_empty(), acquires = isUsed && isAcquire(op.getOrdering()),
             releases = isRelease(op.getOrdering()) && !op.getElement(),
             isLoop = type.isBF16() && arch < 90;
  const StringRef scope = stringifyScope(op.getScope());
  if (isRelease(op.getOrdering()) && op.getElement() == 0U)
    Instruction(b).emit("fence.acq_rel." + scope + ";");
  const bool hasResult = isUsed || isLoop || kind >= AtomicKind::Exchange;

  const Value value = b.toBits(op.getValue());
  Instruction ptx(b);
  const std::string old = hasResult ? ptx.result(value.getType()) : "",
                    address = ptx.address(op.getSpace(), op.getAddress());
  const std::string expected = kind == AtomicKind::CompareExchange
                                   ? ptx.input(op.getExpected()) + ", "
                                   : "",
                    operand = ptx.input(value);
  const std::string guard = ptx.guard(op.getPredicate());
  if (hasResult)
    ptx.preset(0, b.zero(value.getType()));
  const std::string prefix = llvm::formatv("{0}.{1}.{2}.{3}", hasResult ? "atom" : "red",
                                           acquires ? (releases ? "acq_rel" : "acquire")
                                                    : (releases ? "release" : "relaxed"),
                                           scope, stringifySpace(op.getSpace()));
  std::string text = guard + prefix + "." + operation + " " + (hasResult ? old + ", " : "") +
                     address + ", " + expected + operand + ";";
  if (isLoop)
    text = "{ " + (guard.empty() ? "" : "@!" + guard.substr(1) + "bra done; ") +
           spellBfloatAdd(prefix, old, address, operand) + " done: }";
  const SmallVector<Value> results = ptx.emit(text);
  return hasResult ? b.bitcast(results.front(), type) : nullptr;
}

/// The first thread that fails takes the record. The host reads it only after the launch has ended.
/// It is host memory, where atomics are slow, so the others only look.
void lowerFail(Builder &b, ThreadFailOp op, uint32_t site) {
  Instruction ptx(b);
  const std::string record = ptx.input(op.getStatus());
  std::string text =
      llvm::formatv("{{ .reg .b32 old; .reg .pred first; ld.volatile.global.b32 old, [{0}]; "
                    "setp.eq.b32 first, old, 0; @first atom.global.sys.cas.b32 old, [{0}], 0, {1}; "
                    "setp.eq.b32 first, old, 0;",
                    record, site + 1);
  unsigned offset = offsetof(FaultRecord, program);
  for (Value field : op->getOperands().drop_front()) {
    text += llvm::formatv(" @first st.global.b{0} [{1}+{2}], {3};", getElementBits(field.getType()),
                          record, offset, ptx.input(field));
    offset += getElementBytes(field.getType());
  }
  ptx.emit(text + (op.getDetails().empty() ? " exit; }" : " }"));
}

class ThreadLowering {
public:
  ThreadLowering(gpu::GPUFuncOp function, SiteTable &sites, unsigned arch)
      : function(function), sites(sites), arch(arch),
        threads(getInteger(function, attr::threads, 1)) {}

  void run() {
    Builder atStart(&function.front().front());
    const int64_t blockThreads = threads * getInteger(function, attr::programsPerBlock, 1);
    function->setAttr("nvvm.maxntid",
                      atStart.getDenseI32ArrayAttr({static_cast<int32_t>(blockThreads)}));
    if (const int64_t limit = getInteger(function, attr::maxRegisters))
      function->setAttr("nvvm.maxnreg", atStart.getI32IntegerAttr(static_cast<int32_t>(limit)));
    // The next kernel may start once all blocks have signalled or ended, and then waits in the same
    // way. A GPU takes over 1 ns for each block's signal, so a large grid gives none.
    if (arch >= dependentLaunchArch)
      emitPtx(atStart,
              "{ .reg .b32 x, y, z; .reg .pred few; griddepcontrol.wait; mov.u32 x, %nctaid.x; "
              "mov.u32 y, %nctaid.y; mov.u32 z, %nctaid.z; mul.lo.u32 x, x, y; mul.lo.u32 x, x, z; "
              "setp.le.u32 few, x, 2048; @few griddepcontrol.launch_dependents; }",
              "~{memory}", {}, {}, false);
    if (threads < warpSize) {
      lockstep = findLockstepBlocks(function);
      const Value lane =
          emitPtx(atStart, "mov.u32 $0, %laneid;", "=r", atStart.getI32Type(), {}, true).front();
      ownLanes = LLVM::ShlOp::create(atStart, atStart.i32((int64_t{1} << threads) - 1),
                                     atStart.bitAnd(lane, -threads));
    }
    function.walk([&](Operation *op) {
      if (!isa_and_present<TileDialect>(op->getDialect()))
        return;
      Builder b(op);
      if (const std::optional<SmallVector<Value>> results = lowerMatrixOpToNvvm(b, op, arch))
        op->replaceAllUsesWith(*results);
      else if (const Value result = lower(b, op))
        op->getResult(0).replaceAllUsesWith(result);
      if (op->use_empty())
        op->erase();
    });
  }

private:
  static constexpr int64_t warpSize = 1 << laneBits;

  Value callIntrinsic(Builder &b, StringRef name, TypeRange results, ValueRange operands) {
    auto call = LLVM::CallIntrinsicOp::create(b, results, b.getStringAttr("llvm.nvvm." + name),
                                              operands, LLVM::FastmathFlagsAttr());
    return results.empty() ? nullptr : call.getResult(0);
  }

  /// The lanes that `op` waits for. Where a warp's lanes name different ones, the assembler adds a
  /// second, slow copy of the code, or has the programs take turns.
  Value getMembers(Builder &b, Operation *op) const {
    return ownLanes && !lockstep.contains(op->getBlock()) ? ownLanes : b.i32(-1);
  }

  Value lower(Builder &b, Operation *op) {
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](ThreadLoadOp load) { return lowerLoad(b, load); })
        .Case([&](ThreadStoreOp store) { return lowerStore(b, store), Value(); })
        .Case([&](ThreadAtomicOp atomic) { return lowerAtomic(b, atomic, arch); })
        .Case([&](ThreadFailOp fail) {
          return lowerFail(b, fail, sites.add(fail.getLoc(), fail.getMessage())), Value();
        })
        .Case([&](SharedBaseOp) { return getSharedBase(b); })
        .Case([&](BarrierOp barrier) {
          const std::optional<uint32_t> count = barrier.getThreads();
          if (count.value_or(threads) <= warpSize)
            return callIntrinsic(b, "bar.warp.sync", {}, getMembers(b, op));
          return count ? callIntrinsic(b, "barrier.cta.sync.aligned.count", {},
                                       {b.i32(barrier.getTeam()), b.i32(*count)})
                       : callIntrinsic(b, "barrier.cta.sync.aligned.all", {}, b.i32(0));
        })
        .Case([&](ThreadShuffleOp shuffle) {
          // The high byte keeps lanes within segments as wide as the program.
          const Value segments =
              b.i32((warpSize - std::min(threads, warpSize)) << 8 | (warpSize - 1));
          return callIntrinsic(
              b, shuffle.getMode() == ShuffleMode::Xor ? "shfl.sync.bfly.i32" : "shfl.sync.idx.i32",
              b.getI32Type(), {getMembers(b, op), shuffle.getValue(), shuffle.getLane(), segments});
        })
        .Default(Value());
  }

  Value getSharedBase(Builder &b) {
    constexpr unsigned sharedAddressSpace = 3;
    constexpr StringLiteral name = "tile_shared";
    Operation *module = function->getParentOp();
    auto global = dyn_cast_if_present<LLVM::GlobalOp>(SymbolTable::lookupSymbolIn(module, name));
    if (!global) {
      Builder atTop(function);
      global = LLVM::GlobalOp::create(atTop, LLVM::LLVMArrayType::get(b.getI8Type(), 0), false,
                                      LLVM::Linkage::External, name, Attribute(),
                                      SharedType::alignment, sharedAddressSpace);
    }
    return LLVM::PtrToIntOp::create(b, b.getI64Type(), LLVM::AddressOfOp::create(b, global));
  }

  gpu::GPUFuncOp function;
  SiteTable &sites;
  const unsigned arch;
  const int64_t threads;
  /// The lanes of the warp that belong to this program, if that is not all of them.
  Value ownLanes;
  DenseSet<Block *> lockstep;
};

struct ThreadsToNvvmPass : impl::ThreadsToNvvmPassBase<ThreadsToNvvmPass> {
  using Base::Base;

  void runOnOperation() override {
    SiteTable sites(getOperation());
    for (func::FuncOp kernel : getOperation().getOps<func::FuncOp>()) {
      kernel.emitError("this pass works on a gpu.func; run tile-distribute first");
      return signalPassFailure();
    }
    getOperation().walk(
        [&](gpu::GPUFuncOp function) { ThreadLowering(function, sites, arch).run(); });
  }
};

} // namespace
} // namespace tile::ir
