// The state of one kernel while it is distributed over threads, and the lowering of each op family.
#pragma once

#include "Common/Elements.h"
#include "Common/Registers.h"

namespace tile::ir {

/// Memory that only this program uses.
struct Allocation {
  Space space;
  Value address;
};

/// What a thread holds of several tiles with one layout: for each register's index, one scalar of
/// each.
using Held = DenseMap<uint32_t, SmallVector<Value, 2>>;

class Program final : public Elements {
public:
  /// A loader's memory follows that of the kernel that it `serves`.
  explicit Program(func::FuncOp kernel, const Program *serves = nullptr);

  /// All threads hold copies of a scalar.
  Layout layoutOf(Value value) const;
  /// The index of each register, with the thread's bits left out.
  static SmallVector<uint32_t> getRegisters(const Layout &layout) {
    return getSubsets(imageOf(layout.registers));
  }
  Held getHeld(ValueRange tiles);
  void setHeld(ValueRange tiles, const Held &held);

  /// Whether this thread is the first of those that hold copies.
  Value isFirstCopy(Builder &b, const Layout &layout) const {
    return b.equal(b.bitAnd(thread, layout.copyBits()), 0);
  }
  Value shuffle(Builder &b, ShuffleMode mode, Value value, Value lane) const;
  void synchronize(Builder &b) const;
  /// The warp's number within the program, in a form that the assembler knows to be uniform.
  Value getWarp();
  /// A pointer to an `i32` that starts at 0, and lasts for as long as the thread.
  Value addVariable();

  Allocation allocate(Builder &b, uint64_t bytes);
  /// Memory for data on its way between threads. It may wait for the last users to be done with it.
  Allocation allocateTransient(Builder &b, uint64_t bytes);

  func::FuncOp kernel;
  const unsigned threadBits;
  const bool usesWarpgroups;
  /// The thread's number within the program.
  Value thread;
  /// Stand-ins for the starts of this program's memory, which depend on how much it needs.
  Value sharedBase, workspaceBase;
  uint64_t sharedBytes = 0, workspaceBytes = 0;
  DenseMap<Value, Space> scratchSpaces;
  /// The address of each `!tile.shared`.
  DenseMap<Value, Value> sharedTiles;
  SmallVector<Value> variables;

private:
  Value make(Builder &b, Value tile, uint32_t index) override;

  const uint64_t sharedLimit;
  Value warp;
  Allocation largeTransient{};
  uint64_t largeTransientBytes = 0;
};

/// The registers whose index has `value` in `bits`; by default, all.
struct Slice {
  uint32_t bits = 0, value = 0;

  bool contains(uint32_t index) const { return (index & bits) == value; }
  /// `layout` without the register bits that the slice fixes.
  Layout restrict(Layout layout) const {
    llvm::erase_if(layout.registers, [&](int8_t bit) { return bits >> bit & 1; });
    return layout;
  }
};

/// Issues the loads together, so that their latencies overlap. None may depend on another.
LogicalResult lowerLoads(Program &program, Operation *before, ArrayRef<LoadOp> loads,
                         Slice slice = {});
LogicalResult lowerStore(Program &program, StoreOp op, Slice slice = {});
LogicalResult lowerAtomic(Program &program, AtomicOp op);
/// Whether `lowerCopy` can bring the load's tile to shared memory in row-major order.
bool canCopy(const Program &program, LoadOp op);
/// Starts the copies of the thread's elements to where `locate` says. A thread whose mask or
/// addresses are too irregular waits for them and stores the rest. `finish` is told which it was.
void lowerCopy(Program &program, Builder &b, LoadOp op, function_ref<Value(uint32_t)> locate,
               function_ref<void(bool hasStored)> finish);
void lowerStash(Program &program, StashOp op);
void lowerUnstash(Program &program, UnstashOp op);
void lowerMma(Program &program, MmaOp op);
void lowerMmaWait(Program &program, MmaWaitOp op);
void lowerReduce(Program &program, ReduceOp op);
void lowerScan(Program &program, ScanOp op);

/// Moves elements between threads. The layouts name the same index bits, and the first copy is
/// taken.
Held exchange(Program &program, Builder &b, const Held &held, const Layout &from, const Layout &to);
/// The layout in which each warp holds what the warps hold of these bits: a few in registers, and
/// more on idle lanes.
Layout gatherFromWarps(const Layout &layout, uint32_t bits);
/// Gives all copies the values of the first.
Held shareWithCopies(Program &program, Builder &b, Held held, const Layout &layout);

} // namespace tile::ir
