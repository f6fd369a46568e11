// Whether two accesses can touch the same memory. Barriers, chunking and loop fusion all ask here.
#pragma once

#include "tile/Analysis/IndexAnalysis.h"

namespace tile::ir {

/// The arguments and `tile.scratch` results that a pointer may be derived from. A pointer made from
/// an integer adds a null value.
SmallVector<Value, 2> findBuffers(Value pointer);
inline bool isScratch(Value buffer) { return buffer && buffer.getDefiningOp(); }

/// Splits an address into the values that it is the sum of.
SmallVector<Value> getTerms(Value pointer);

enum class Dependence : uint8_t {
  /// They share no address, or both only read.
  None,
  /// An address that they share is that of one and the same element of both tiles.
  SameElement,
  Unknown,
};

class DependenceAnalysis {
public:
  DependenceAnalysis(func::FuncOp kernel, const IndexAnalysis &indices);

  /// With `loop`, the two may be in different trips of it.
  Dependence classify(AccessOpInterface first, AccessOpInterface second,
                      Operation *loop = nullptr) const;

private:
  bool mayOverlap(Value first, Value second) const;
  bool isSameElement(Value first, Value second, Operation *loop) const;

  const IndexAnalysis &indices;
  bool argumentsAreDisjoint;
};

} // namespace tile::ir
