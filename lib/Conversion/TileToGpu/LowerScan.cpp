// A scan takes the bits of its axis from the lowest up. Each halves the tile by combining pairs; on
// the way back, each element learns the combination of all before it.
#include "TileToGpu/Program.h"

namespace tile::ir {
namespace {

using Scalars = SmallVector<Value, 2>;

class Scan {
public:
  Scan(Program &program, ScanOp op)
      : program(program), op(op), b(op), flip(op.getReverse() ? ~0U : 0) {}

  void lower() {
    const Value input = op.getInputs().front();
    const uint32_t axis = bitsOfAxis(getShape(input.getType()), op.getAxis());
    const Layout given = program.layoutOf(input), layout = chooseLayout(given, axis);
    Held held = program.getHeld(op.getInputs());
    if (layout != given)
      held = exchange(program, b, held, given, layout);

    // A thread's neighbouring elements are scanned in place, which keeps no partial results alive.
    uint32_t rest = axis;
    Layout outer = layout;
    for (; rest & -rest & imageOf(layout.registers); rest &= rest - 1)
      llvm::erase(outer.registers, llvm::countr_zero(rest));
    const uint32_t run = axis - rest;
    const SmallVector<uint32_t> offsets = getSubsets(run);
    Held totals;
    for (uint32_t first : Program::getRegisters(outer)) {
      for (size_t i = 1; i < offsets.size(); ++i) {
        Scalars &next = held[first | (offsets[i] ^ (flip & run))];
        next = b.combine(op.getCombiner(), held[first | (offsets[i - 1] ^ (flip & run))], next);
      }
      totals[first] = held[first | (~flip & run)];
    }

    const Held before = findPrefixes(totals, outer, rest);
    for (uint32_t first : Program::getRegisters(outer)) {
      const Value exists = hasPrefix(outer, rest, first);
      for (uint32_t offset : offsets)
        held[first | offset] = extend(before.at(first), held[first | offset], exists);
    }
    program.setHeld(op.getResults(),
                    layout == given ? held : exchange(program, b, held, layout, given));
  }

private:
  /// Each run of a thread's elements is scanned across the lanes by itself. If there are many, it
  /// costs less to make them one run, through shared memory.
  Layout chooseLayout(const Layout &given, uint32_t axis) {
    constexpr int manyRunBits = 2;
    constexpr int64_t maxBytes = 32 << 10;
    const uint32_t lanes = imageOf(ArrayRef(given.threads).take_front(laneBits)) & axis;
    int64_t bytes = 0;
    for (Value input : op.getInputs())
      bytes += int64_t{getElementBytes(input.getType())} << getIndexBits(input);
    if (llvm::popcount(lanes) < int{laneBits} - 1 || bytes > maxBytes || given.copyBits() ||
        llvm::popcount(imageOf(given.registers) & axis & -(lanes & -lanes)) < manyRunBits)
      return given;
    Layout layout = given;
    auto next = static_cast<int8_t>(llvm::countr_zero(axis));
    for (int8_t &bit : llvm::concat<int8_t>(layout.registers, layout.threads))
      if (axis >> bit & 1)
        bit = next++;
    return layout.isNear(given) ? given : layout;
  }

  /// Whether any element comes before this one, looking at `bits` only.
  Value hasPrefix(const Layout &layout, uint32_t bits, uint32_t index) {
    if ((index ^ flip) & bits & imageOf(layout.registers))
      return b.boolean(true);
    const uint32_t threads = unmapIndex(bits, layout.threads);
    return b.compare(Builder::Predicate::ne, b.bitAnd(program.thread, threads), flip & threads);
  }

  Scalars choose(Value condition, ArrayRef<Value> yes, ArrayRef<Value> no) {
    return llvm::map_to_vector<2>(llvm::seq(yes.size()),
                                  [&](size_t i) { return b.select(condition, yes[i], no[i]); });
  }

  /// `prefix` and then `value` where there is a prefix, and `value` alone elsewhere.
  Scalars extend(ArrayRef<Value> prefix, ArrayRef<Value> value, Value exists) {
    return getConstantInteger(exists) == 0
               ? Scalars(value)
               : choose(exists, b.combine(op.getCombiner(), prefix, value), value);
  }

  /// For each element, the combination of those before it along `bits`. It is anything for the
  /// first.
  Held findPrefixes(const Held &held, const Layout &layout, uint32_t bits) {
    if (!bits)
      return held;
    const auto bit = static_cast<int8_t>(llvm::countr_zero(bits));
    if (llvm::is_contained(layout.registers, bit))
      return withinThread(held, layout, bit, bits & (bits - 1));
    if (const auto lane =
            static_cast<unsigned>(llvm::find(layout.threads, bit) - layout.threads.begin());
        lane < laneBits)
      return acrossLanes(held, layout, lane, bits & (bits - 1));
    return acrossWarps(held, layout, bits);
  }

  Held withinThread(const Held &held, Layout layout, int8_t bit, uint32_t rest) {
    llvm::erase(layout.registers, bit);
    const uint32_t earlier = flip & 1U << bit, later = earlier ^ 1U << bit;
    Held pairs, prefixes;
    for (uint32_t index : Program::getRegisters(layout))
      pairs[index] = b.combine(op.getCombiner(), held.at(index | earlier), held.at(index | later));
    const Held before = findPrefixes(pairs, layout, rest);
    for (uint32_t index : Program::getRegisters(layout)) {
      prefixes[index | earlier] = before.at(index);
      prefixes[index | later] =
          extend(before.at(index), held.at(index | earlier), hasPrefix(layout, rest, index));
    }
    return prefixes;
  }

  Held acrossLanes(const Held &held, Layout layout, unsigned lane, uint32_t rest) {
    layout.threads[lane] = noBit;
    const Value isLater =
        b.compare(Builder::Predicate::ne, b.bitAnd(program.thread, 1 << lane), flip & 1U << lane);
    Held others, pairs;
    for (uint32_t index : Program::getRegisters(layout)) {
      const Scalars &own = held.at(index);
      const Scalars other = others[index] = llvm::map_to_vector<2>(own, [&](Value value) {
        return program.shuffle(b, ShuffleMode::Xor, value, b.i32(1 << lane));
      });
      const Value comesSecond = isCommutative(op.getCombiner()) ? b.boolean(true) : isLater;
      const Scalars first = choose(comesSecond, other, own);
      pairs[index] = b.combine(op.getCombiner(), first, choose(comesSecond, own, other));
    }
    Held prefixes = findPrefixes(pairs, layout, rest);
    for (uint32_t index : Program::getRegisters(layout))
      prefixes[index] =
          choose(isLater, extend(prefixes[index], others[index], hasPrefix(layout, rest, index)),
                 prefixes[index]);
    return prefixes;
  }

  /// Every warp finds the prefixes of all warps, and picks its own.
  Held acrossWarps(const Held &held, const Layout &layout, uint32_t bits) {
    const uint32_t moved = bits & imageOf(ArrayRef(layout.threads).drop_front(laneBits));
    Layout gathered = gatherFromWarps(layout, moved);
    Held prefixes = findPrefixes(exchange(program, b, held, layout, gathered), gathered, bits);

    Value source =
        b.bitAnd(program.thread, ~unmapIndex(moved, gathered.threads) & ((1 << laneBits) - 1));
    for (unsigned warp : llvm::seq<unsigned>(laneBits, layout.threads.size())) {
      const uint32_t bit = mapIndex(1U << warp, layout.threads) & moved;
      const Value isSet = b.compare(Builder::Predicate::ne, b.bitAnd(program.thread, 1 << warp), 0);
      if (const uint32_t lane = unmapIndex(bit, gathered.threads)) {
        source = b.bitOr(source, b.select(isSet, b.i32(lane), b.i32(0)));
      } else if (bit) {
        llvm::erase(gathered.registers, layout.threads[warp]);
        for (uint32_t index : Program::getRegisters(gathered))
          prefixes[index] = choose(isSet, prefixes.at(index | bit), prefixes.at(index));
      }
    }
    for (uint32_t index : unmapIndex(moved, gathered.threads) ? Program::getRegisters(layout)
                                                              : SmallVector<uint32_t>())
      for (Value &scalar : prefixes[index])
        scalar = program.shuffle(b, ShuffleMode::Index, scalar, source);
    return prefixes;
  }

  Program &program;
  ScanOp op;
  Builder b;
  /// All ones if the higher index comes first.
  const uint32_t flip;
};

} // namespace

void lowerScan(Program &program, ScanOp op) { Scan(program, op).lower(); }

} // namespace tile::ir
