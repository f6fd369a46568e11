#include "ProgramSize.h"

#include "AccessLayouts.h"
#include "tile/Analysis/Carried.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Analysis/Recomputable.h"
#include "tile/Dialect/KernelAttributes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile::ir {
namespace {

bool isExpensive(Operation *op) {
  return isa<MathOp, math::ErfOp, math::LogOp, math::SinOp, math::CosOp, arith::DivSIOp,
             arith::RemSIOp>(op);
}

/// What a kernel does with its largest tiles.
struct Workload {
  explicit Workload(func::FuncOp kernel) : bits(static_cast<int>(getLargestIndexBits(kernel))) {
    const Recomputable recomputable(kernel);
    kernel.walk([&](Operation *op) {
      unsigned words = 0;
      for (const Carried &variable : getCarried(op))
        if (static_cast<int>(getIndexBits(variable.type())) == bits && !variable.isEntry)
          words += llvm::divideCeil(getElementBytes(variable.type()), 4);
      carriedWords = std::max(carriedWords, words);
      if (op->getNumOperands() == 0 || static_cast<int>(getIndexBits(op->getOperand(0))) != bits)
        return;
      const bool isInLoop = op->getParentOfType<LoopLikeOpInterface>() != nullptr;
      if (auto access = dyn_cast<AccessOpInterface>(op)) {
        accesses.push_back(access);
        elementBits =
            std::max(elementBits, llvm::countr_zero(getPointeeBytes(access.getPointer())));
        loops |= isInLoop;
        gathers |= !recomputable.contains(access.getPointer());
      }
      if (isa<ReduceOp, ScanOp>(op))
        combines |= isInLoop || !loops;
      scans |= isa<ScanOp>(op);
      searches |= isInLoop && isa<ReduceOp>(op) && op->getNumOperands() > 1;
      if (isExpensive(op))
        operations += 8;
      else if (!isa<AccessOpInterface>(op) && !recomputable.contains(op))
        ++operations;
    });
  }

  /// Whether they are stored at most in a quarter of the bytes that they are loaded in.
  bool mostlyReads() const {
    return llvm::none_of(accesses, [&](AccessOpInterface access) {
      return access.writes() && 4 * getPointeeBytes(access.getPointer()) > 1U << elementBits;
    });
  }

  int bits;
  SmallVector<AccessOpInterface> accesses;
  /// The log2 of the bytes of the widest element that is loaded or stored.
  int elementBits = 0;
  unsigned operations = 0;
  /// The registers for each element that one loop or branch carries.
  unsigned carriedWords = 0;
  /// Whether they are reduced or scanned, so that threads have to talk.
  bool combines = false, scans = false;
  /// Whether a loop reduces several together, as `argmax` does. That costs each warp as much as a
  /// dozen more elements for each of its threads.
  bool searches = false;
  /// Whether they are accessed in a loop, which suggests a grid of few programs.
  bool loops = false;
  /// Whether addresses depend on loaded tiles.
  bool gathers = false;
};

/// Rows that start a whole number of tiles apart are likely to fill their tile.
bool hasFullRows(func::FuncOp kernel, const Workload &work) {
  const IndexAnalysis indices(kernel);
  return llvm::all_of(work.accesses, [&](AccessOpInterface access) {
    return !access.getMask() || getShape(access.getPointer().getType()).size() > 1 ||
           llvm::all_of(getTerms(access.getPointer()), [&](Value term) {
             return static_cast<int>(indices.get(term).zeros) >=
                    (isa<PointerType>(term.getType()) ? 4 : work.bits);
           });
  });
}

bool hasVectors(func::FuncOp kernel, const Workload &work) {
  const IndexAnalysis indices(kernel);
  return llvm::all_of(work.accesses,
                      [&](AccessOpInterface access) { return indices.getVectorBits(access) > 0; });
}

/// L2 is slow to merge the parts of a sector. So the threads of a short row store at least half of
/// one at a time, and all of one if each still has 8 elements.
int findStoreThreadBits(const Workload &work, int vectorBits) {
  int threads = 0;
  for (AccessOpInterface access : work.accesses)
    if (access.writes()) {
      const int whole = static_cast<int>(getSectorBits(access)) - vectorBits;
      threads = std::max(threads, std::clamp(work.bits - 3, whole - 1, whole));
    }
  return std::min(threads, work.bits - std::max(vectorBits, 2));
}

/// The most of the largest tiles that are kept across a reduction.
unsigned countKeptTiles(func::FuncOp kernel, int bits) {
  const Recomputable recomputable(kernel);
  size_t most = 1;
  kernel.walk([&](ReduceOp reduce) {
    DenseSet<Value> kept;
    for (Operation *later = reduce->getNextNode(); later; later = later->getNextNode())
      for (Value operand : later->getOperands())
        if (Operation *op = operand.getDefiningOp();
            static_cast<int>(getIndexBits(operand)) == bits && !recomputable.contains(operand) &&
            (!op || op->getBlock() != reduce->getBlock() || op->isBeforeInBlock(reduce)))
          kept.insert(operand);
    most = std::max<size_t>(most, kept.size());
  });
  return most;
}

} // namespace

unsigned chooseCpuChunk(func::FuncOp kernel) { return Workload(kernel).elementBits == 0 ? 6 : 5; }

GpuChunk chooseGpuChunk(func::FuncOp kernel) {
  const Workload work(kernel);
  const auto whole = static_cast<unsigned>(work.bits);
  // A kernel with dots gets as many threads as its tiles need.
  if (whole <= alwaysWholeBits + (work.combines ? 0 : 1) || containsOp<DotOp>(kernel))
    return {whole};
  // Registers are fastest for a row that fills its tile, up to half of a multiprocessor's.
  constexpr uint64_t residentElements = 1 << 15;
  const unsigned kept = countKeptTiles(kernel, work.bits);
  const bool fits =
      work.combines &&
      uint64_t{kept} << (work.bits + std::max(work.elementBits - 2, 0)) <= residentElements;
  if (fits && hasFullRows(kernel, work))
    return {whole};
  // Any other row wastes some, which costs less than reading it again only if its elements are
  // wide. Fewer threads then let more rows share a multiprocessor.
  if (fits && work.elementBits > 1 && !work.loops &&
      (!work.scans || (whole <= alwaysWholeBits + 2 && hasVectors(kernel, work)))) {
    const unsigned threads = std::max(whole - 5, kept > 1 || work.elementBits > 2 ? 9U : 8U);
    return {whole, kernel->hasAttr(attr::numWarps) ? 0 : 1U << (threads - laneBits)};
  }
  if (fits && work.elementBits > 1 &&
      llvm::none_of(work.accesses, [](AccessOpInterface access) { return access.writes(); }))
    return {whole};
  // Chunks would send what a loop carries, and what an atomic takes, through scratch memory, which
  // is worse than filling three quarters of the registers.
  if (whole <= alwaysWholeBits + 2 &&
      uint64_t{work.carriedWords} << whole <= residentElements * 3 / 2 &&
      (work.carriedWords || llvm::any_of(work.accesses, llvm::IsaPred<AtomicOp>)))
    return {whole};
  // With 128 bytes of the row for each thread, the rows on a multiprocessor fit its L1 cache.
  constexpr int rowBytesBits = 7;
  const int threads = std::clamp(work.bits + work.elementBits + (kept > 1 ? 1 : 0) - rowBytesBits,
                                 int{laneBits} + 1, work.combines && work.elementBits > 1 ? 10 : 9);
  // A trip takes 32 bytes of each thread, or 64 where one block has the multiprocessor to itself.
  // Many streams of narrow elements need a register each, so they take less.
  const int most = work.accesses.size() > 3 && kept > 1 ? 3 : 4;
  const int registers = std::min(most, (threads == maxThreadBits ? 6 : 5) - work.elementBits);
  return {static_cast<unsigned>(threads + registers), 1U << (threads - laneBits)};
}

unsigned chooseThreadBits(func::FuncOp kernel, unsigned vectorBits) {
  if (kernel->hasAttr(attr::threads))
    return llvm::Log2_64(getInteger(kernel, attr::threads));
  const Workload work(kernel);
  constexpr int warp = laneBits, usualBlock = 8;
  // 16 bytes a thread keep enough loads in flight.
  const int fullVector = 4 - work.elementBits;
  const bool isAligned = static_cast<int>(vectorBits) >= fullVector - 1;
  int threads = work.bits - fullVector;
  if (const int64_t warps = getInteger(kernel, attr::numWarps); warps && !work.searches) {
    threads = std::min(work.bits - static_cast<int>(vectorBits),
                       warp + llvm::countr_zero(static_cast<uint64_t>(warps)));
    // With more than 32 registers for several carried tiles, too few warps fit a multiprocessor.
    if (work.carriedWords > 2)
      threads = std::max(threads, std::min(work.bits - 3, usualBlock + 1));
  } else if (work.combines) {
    // Fewer threads have fewer partial results to exchange. Long rows need fewer still, so that
    // several fit on a multiprocessor and overlap each other's waits.
    threads -= (threads > usualBlock && !work.scans) || work.mostlyReads() ? 2 : 1;
    threads =
        std::max(std::min(threads, usualBlock + 1), work.bits - (work.carriedWords > 1 ? 4 : 5));
    threads -= work.mostlyReads() && threads == usualBlock + 1 && work.elementBits < 2 ? 1 : 0;
    threads = std::max(threads, findStoreThreadBits(work, static_cast<int>(vectorBits)));
  } else {
    // A gather waits twice, and with much arithmetic the cost of starting a thread counts.
    constexpr unsigned manyOperations = 20;
    threads -= (work.operations > manyOperations || work.gathers) && fullVector < 3 ? 1 : 0;
    // Narrow elements that are moved one by one take a register each.
    threads += !isAligned && fullVector >= 3 ? 1 : 0;
    threads =
        std::min(threads, usualBlock + (work.loops || work.bits > int{alwaysWholeBits} ? 2 : 0));
  }
  return std::clamp(std::max(threads, work.bits - static_cast<int>(maxRegisterBits)), 0,
                    int{maxThreadBits});
}

std::optional<unsigned> chooseRegisterLimit(func::FuncOp kernel, unsigned threadBits) {
  constexpr unsigned limit = 64, maxKept = 32, fewOperations = 20;
  const Workload work(kernel);
  const int registers = work.bits - static_cast<int>(threadBits);
  if (registers < 0 || work.elementBits > 2 || threadBits <= laneBits)
    return std::nullopt;
  // Left alone, the assembler takes a few more than 64 for the edge of a mask, which halves the
  // rows on a multiprocessor. A short kernel that keeps 32 values fits without spilling.
  const bool keepsRow = work.combines && !work.loops && (!work.scans || work.elementBits < 2) &&
                        work.operations <= fewOperations &&
                        countKeptTiles(kernel, work.bits) << registers == maxKept;
  // In an unrolled loop it does the opposite, and waits for each load in turn to stay within 32.
  const bool isUnrolled = registers <= 3 && work.operations <= 2 * fewOperations &&
                          llvm::any_of(kernel.getOps<scf::ForOp>(),
                                       [](scf::ForOp loop) { return loop.getUnsignedCmp(); });
  if (keepsRow || isUnrolled)
    return limit;
  // The same goes for a loop that carries 64 values, to stay within 96.
  const bool carriesMany = work.loops && work.carriedWords << registers == limit &&
                           work.operations <= fewOperations && threadBits < maxThreadBits;
  return carriesMany ? std::optional(2 * limit) : std::nullopt;
}

} // namespace tile::ir
