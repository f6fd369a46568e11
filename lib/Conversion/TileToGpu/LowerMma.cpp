// `tile.mma` on each of its three units. MmaLayouts.h has the layouts that they work on.
#include "TileToGpu/SharedTile.h"
#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

using Scalars = DenseMap<uint32_t, Value>;

/// A factor, with what this thread holds of it for the current step.
struct Operand : Factor {
  Operand(MmaOp op, bool isA, const Layout &sums) : Factor(op, isA), layout(getLayout(sums)) {}

  /// The index bits of the depth that count the steps, and their value in one step.
  Slice getStep(uint32_t step) const {
    const ArrayRef<int8_t> bits = ArrayRef(depth).drop_front(stepBits);
    return {imageOf(bits), mapIndex(step, bits)};
  }

  void fetch(Program &program, Builder &b, uint32_t step) {
    const Slice slice = getStep(step);
    if (!isTile(value))
      elements = SharedTile(program, value).read(b, program.thread, layout, slice);
    else
      for (uint32_t index : Program::getRegisters(slice.restrict(layout)))
        elements[index | slice.value] = program.get(value, index | slice.value);
  }

  /// The registers of one instruction, whose first element is at `first`. `second` is the bit that
  /// alternates between them, if there are four.
  void appendWords(Builder &b, uint32_t first, std::optional<int8_t> second,
                   SmallVectorImpl<Value> &all) {
    BitMap bits = {depth[wordBits + 2]};
    if (second)
      bits.insert(bits.begin(), *second);
    for (uint32_t i : llvm::seq(1U << bits.size())) {
      const uint32_t start = first | mapIndex(i, bits);
      Value &word = words[start];
      if (!word)
        word = reinterpret(b,
                           pack(b, llvm::map_to_vector(llvm::seq(1U << wordBits),
                                                       [&](uint32_t k) {
                                                         return elements.at(start |
                                                                            mapIndex(k, depth));
                                                       })),
                           b.getI32Type());
      all.push_back(word);
    }
  }

  Layout layout;
  Scalars elements, words;
};

class Product {
public:
  Product(Program &program, MmaOp op)
      : program(program), op(op), b(op), layout(program.layoutOf(op)), bits(op.getType()),
        left(op, true, layout), right(op, false, layout),
        steps(1U << (left.depth.size() - std::min<size_t>(left.depth.size(), left.stepBits))) {
    for (uint32_t index : Program::getRegisters(layout))
      sums[index] = program.get(op.getAddend(), index);
  }

  void lower() {
    if (op.getUnit() == MmaUnit::Thread)
      onThreads();
    else if (op.getUnit() == MmaUnit::Warp)
      onWarps();
    else
      onWarpgroups();
    for (auto [index, sum] : sums)
      program.set(op, index, sum);
  }

private:
  /// A loop over the depth, whose counter is one more part of the thread's number.
  void onThreads() {
    const size_t unrolledBits = std::min<size_t>(left.depth.size(), 2);
    const SmallVector<uint32_t> registers = Program::getRegisters(layout);
    const auto initial = llvm::map_to_vector(registers, [&](uint32_t i) { return sums[i]; });
    auto loop = scf::ForOp::create(b, b.i32(0), b.i32(1 << (left.depth.size() - unrolledBits)),
                                   b.i32(1), initial);
    b.setInsertionPointToStart(loop.getBody());
    const Value who = b.bitOr(
        program.thread, b.shift(loop.getInductionVar(), static_cast<int>(program.threadBits)));
    for (Operand *factor : {&left, &right}) {
      const ArrayRef<int8_t> counted = ArrayRef(factor->depth).drop_front(unrolledBits);
      llvm::append_range(factor->layout.threads, counted);
      factor->elements = SharedTile(program, factor->value)
                             .read(b, who, factor->layout, {imageOf(counted), 0}, /*inWarp=*/false);
    }
    SmallVector<Value> next(loop.getRegionIterArgs());
    for (uint32_t k : llvm::seq(1U << unrolledBits))
      for (auto [index, sum] : llvm::zip(registers, next)) {
        auto get = [&](const Operand &factor) {
          return factor.elements.at(mapIndex(index, factor.fromSums) | mapIndex(k, factor.depth));
        };
        sum = sum.getType().isInteger() ? b.add(b.mul(get(left), get(right)), sum)
                                        : b.make<math::FmaOp>(get(left), get(right), sum);
      }
    scf::YieldOp::create(b, next);
    for (auto [index, sum] : llvm::zip(registers, loop.getResults()))
      sums[index] = sum;
  }

  void onWarps() {
    const BitMap inBlock = {bitAt(bits.columns, 0), bitAt(bits.rows, 3)};
    const SmallVector<Type> types(4, getElementTypeOrSelf(op.getType()));
    for (uint32_t step : llvm::seq(steps)) {
      left.fetch(program, b, step);
      right.fetch(program, b, step);
      for (uint32_t first : getSubsets(imageOf(layout.registers) & ~imageOf(inBlock))) {
        SmallVector<Value> inputs;
        appendLeftWords(first, step, inputs);
        right.appendWords(b, mapIndex(first, right.fromSums) | right.getStep(step).value,
                          std::nullopt, inputs);
        inputs.append(getSums(first, inBlock));
        setSums(first, inBlock, ThreadMmaOp::create(b, types, left.element, inputs).getSums());
      }
    }
  }

  void onWarpgroups() {
    // The assembler refuses an instruction whose sums do not fit in the registers that each thread
    // starts with. Those are 96 with 512 threads and a loader, and 64 with 1,024.
    const size_t maxColumnBits = std::min(8U, 16 - program.threadBits);
    BitMap inBlock = {bits.columns[0], bits.rows[3]};
    for (int8_t bit : ArrayRef(bits.columns).take_front(maxColumnBits).drop_front(3))
      if (llvm::is_contained(layout.registers, bit))
        inBlock.push_back(bit);
    const bool isInRegisters = isTile(left.value);
    for (uint32_t step : llvm::seq(isInRegisters ? steps : 0))
      left.fetch(program, b, step);

    // All operands come first, since nothing may write a register of a group that has started.
    const SmallVector<uint32_t> blocks = getSubsets(imageOf(layout.registers) & ~imageOf(inBlock));
    SmallVector<std::array<SmallVector<Value>, 2>> factors;
    for (uint32_t first : blocks) {
      auto &[a, descriptorsOfB] = factors.emplace_back();
      for (uint32_t step : llvm::seq(isInRegisters ? steps : 0))
        appendLeftWords(first, step, a);
      if (!isInRegisters)
        a = describe(left, first);
      descriptorsOfB = describe(right, first);
    }
    for (auto [first, operands] : llvm::zip(blocks, factors)) {
      const SmallVector<Value> addends = getSums(first, inBlock);
      auto product = ThreadWgmmaOp::create(
          b, ValueRange(addends).getTypes(), left.element, right.element, operands[0], operands[1],
          isZeroConstant(op.getAddend()) ? ValueRange() : ValueRange(addends),
          left.depth.front() != 0, right.depth.front() != 0, first == blocks.back());
      setSums(first, inBlock, product.getSums());
    }
  }

  /// The descriptors of all steps of this warpgroup's block.
  SmallVector<Value> describe(const Operand &factor, uint32_t first) {
    const SharedTile tile(program, factor.value);
    BitMap warps(ArrayRef(factor.layout.threads).drop_front(laneBits));
    std::fill_n(warps.begin(), warpgroupBits - laneBits, noBit);
    const Value start = tile.describe(b, tile.getOffset(b, program.getWarp(), warps));
    return llvm::map_to_vector(llvm::seq(steps), [&](uint32_t step) {
      return tile.advance(b, start, mapIndex(first, factor.fromSums) | factor.getStep(step).value,
                          factor.depth.front() == 0);
    });
  }

  void appendLeftWords(uint32_t first, uint32_t step, SmallVectorImpl<Value> &words) {
    left.appendWords(b, mapIndex(first, left.fromSums) | left.getStep(step).value,
                     composeBits(bitAt(bits.rows, 3), left.fromSums).front(), words);
  }

  SmallVector<Value> getSums(uint32_t first, ArrayRef<int8_t> inBlock) {
    return llvm::map_to_vector(llvm::seq(1U << inBlock.size()),
                               [&](uint32_t i) { return sums.at(first | mapIndex(i, inBlock)); });
  }
  void setSums(uint32_t first, ArrayRef<int8_t> inBlock, ValueRange values) {
    for (auto [i, value] : llvm::enumerate(values))
      sums[first | mapIndex(i, inBlock)] = value;
  }

  Program &program;
  MmaOp op;
  Builder b;
  const Layout layout;
  const MatrixBits bits;
  Operand left, right;
  const uint32_t steps;
  Scalars sums;
};

} // namespace

void lowerMma(Program &program, MmaOp op) { Product(program, op).lower(); }

void lowerMmaWait(Program &program, MmaWaitOp op) {
  SmallVector<Value> registers;
  for (Value tile : op.getInputs())
    for (uint32_t index : Program::getRegisters(program.layoutOf(tile)))
      registers.push_back(program.get(tile, index));
  Builder b(op);
  ValueRange ended =
      ThreadWgmmaWaitOp::create(b, ValueRange(registers).getTypes(), op.getPending(), registers)
          .getOutputs();
  for (Value tile : op.getOutputs())
    for (uint32_t index : Program::getRegisters(program.layoutOf(tile))) {
      program.set(tile, index, ended.front());
      ended = ended.drop_front();
    }
  program.replaced.insert(op);
}

} // namespace tile::ir
