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

  /// Both lanes of a pair must get the same bits, so they combine in the same order unless it
  /// cannot matter.
  void acrossLanes() {
    const bool commutes = isCommutative(op.getCombiner());
    for (unsigned lane : llvm::seq(std::min(program.threadBits, laneBits))) {
      if (!isOnAxis(layout.threads[lane]))
        continue;
      layout.threads[lane] = noBit;
      const Value isLower =
          commutes ? b.boolean(true) : b.equal(b.bitAnd(program.thread, 1 << lane), 0);
      for (uint32_t index : Program::getRegisters(layout)) {
        SmallVector<Value> lower, upper;
        for (Value own : held[index]) {
          const Value other = program.shuffle(b, ShuffleMode::Xor, own, b.i32(1 << lane));
          lower.push_back(b.select(isLower, own, other));
          upper.push_back(b.select(isLower, other, own));
        }
        held[index] = b.combine(op.getCombiner(), lower, upper);
      }
    }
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
};

} // namespace

void lowerReduce(Program &program, ReduceOp op) { Reduction(program, op).lower(); }

} // namespace tile::ir
