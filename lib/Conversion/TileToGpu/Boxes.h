// Recognises the loads that TMA can do: rows that are one stride apart, under a mask that keeps the
// first rows and columns. `TensorMap` in LaunchDescriptor.h has the other half of the method.
#pragma once

#include "Common/Elements.h"
#include "tile/Runtime/LaunchDescriptor.h"

namespace tile::ir {

struct Box {
  /// Whether this run of the load is a box. The rest counts only then.
  Value holds;
  /// The first address, the bytes from row to row, and how many rows and bytes of each are read.
  Value address, stride, rows, rowBytes;
  TensorMap map;
  /// Whether its addresses may wrap around, in which case it is often no box.
  bool mayWrap;
};

class BoxFinder final : private EndTests {
public:
  explicit BoxFinder(func::FuncOp kernel) : EndTests(kernel) {}

  std::optional<Box> find(Builder &b, LoadOp load);

private:
  struct Stride {
    int64_t factor = 1;
    std::vector<uint32_t> parameters;
  };

  std::optional<Stride> findStride(Builder &b, Value tile, ArrayRef<int8_t> rows, Value &holds);
  static bool multiply(Stride &stride, Value uniform);
  void applyMask(Builder &b, Value mask, ArrayRef<int8_t> rows, ArrayRef<int8_t> columns,
                 Value &holds, std::array<Value, 2> &counts);
};

/// For one warp: starts the copies of a box to a stage in shared memory, whose mbarrier is at
/// `full`.
void copyBox(Builder &b, const Box &box, unsigned map, Value base, SharedType type, Value target,
             Value full);

} // namespace tile::ir
