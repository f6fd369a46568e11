// A reduction removes the index bits of its axis from wherever the layout has them.
#include "TileToGpu/Program.h"

namespace tile::ir {
namespace {

class Reduction {
public:
  Reduction(Program &program, ReduceOp op)
      : program(program), op(op), b(op),
        axis(bitsOfAxis(getShape(op.getInputs().front().getType()), op.getAxis())),
        layout(program.layoutOf(op.getInputs().front())), held(program.getHeld(op.getInputs())) {}

  void lower() {
    withinThread();
    acrossLanes();
    if (gatherWarps()) {
      withinThread();
      acrossLanes();
    }
    regainRegisters();
    Held results;
    for (const auto &[index, scalars] : held)
      results[mapIndex(index, op.getResultBits())] = scalars;
    program.setHeld(op.getResults(), results);
  }

private:
  bool isOnAxis(int8_t bit) const { return bit != noBit && (axis >> bit & 1) != 0; }

  void withinThread() {
    for (int8_t bit : BitMap(layout.registers)) {
      if (!isOnAxis(bit))
        continue;
      llvm::erase(layout.registers, bit);
      Held halved;
      for (uint32_t index : Program::getRegisters(layout))
        halved[index] = b.combine(op.getCombiner(), held[index], held[index | 1U << bit]);
      held = std::move(halved);
    }
  }

  void acrossLanes() {
    auto lanes = llvm::to_vector(llvm::seq(std::min(program.threadBits, laneBits)));
    llvm::erase_if(lanes, [&](unsigned lane) { return !isOnAxis(layout.threads[lane]); });
    // With many results in a thread, each lane of a pair finishes only half of them.
    const bool halves = lanes.size() >= 3 && layout.registers.size() >= 3;
    for (unsigned lane : lanes)
      acrossPairs(lane,
                  halves && !layout.registers.empty() ? layout.registers.pop_back_val() : noBit);
  }

  /// The lane bit takes over the register bit `split`, if there is one. Otherwise both lanes must
  /// get the same bits, so they combine in the same order unless it cannot matter.
  void acrossPairs(unsigned lane, int8_t split) {
    layout.threads[lane] = split;
    const uint32_t second = split == noBit ? 0 : 1U << split;
    halvedLanes |= second ? 1U << lane : 0;
    const bool commutes = isCommutative(op.getCombiner());
    const Value isLower =
        commutes && !second ? b.boolean(true) : b.equal(b.bitAnd(program.thread, 1 << lane), 0);
    Held combined;
    for (uint32_t index : Program::getRegisters(layout)) {
      SmallVector<Value> lower, upper;
      for (auto [low, high] : llvm::zip(held.at(index), held.at(index | second))) {
        const Value other =
            program.shuffle(b, ShuffleMode::Xor, b.select(isLower, high, low), b.i32(1 << lane));
        lower.push_back(b.select(isLower, low, commutes ? high : other));
        upper.push_back(commutes ? other : b.select(isLower, other, high));
      }
      combined[index] = b.combine(op.getCombiner(), lower, upper);
    }
    held = std::move(combined);
  }

  /// Fetches the results that other lanes have finished.
  void regainRegisters() {
    if (!halvedLanes)
      return;
    const Value first = b.bitAnd(program.thread, ~halvedLanes & ((1 << laneBits) - 1));
    Held all;
    for (uint32_t index : Program::getRegisters(layout))
      for (uint32_t lane : getSubsets(halvedLanes))
        for (Value own : held[index])
          all[index | mapIndex(lane, layout.threads)].push_back(
              program.shuffle(b, ShuffleMode::Index, own, b.add(first, lane)));
    held = std::move(all);
  }

  bool gatherWarps() {
    const Layout gathered = gatherFromWarps(layout, axis & imageOf(layout.threads));
    if (gathered == layout)
      return false;
    held = exchange(program, b, held, layout, gathered);
    layout = gathered;
    return true;
  }

  Program &program;
  ReduceOp op;
  Builder b;
  const uint32_t axis;
  Layout layout;
  Held held;
  /// The lane bits that stand in for register bits.
  uint32_t halvedLanes = 0;
};

} // namespace

void lowerReduce(Program &program, ReduceOp op) { Reduction(program, op).lower(); }

} // namespace tile::ir
