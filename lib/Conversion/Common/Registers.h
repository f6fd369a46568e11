// Moving scalars into and out of machine words and vectors.
#pragma once

#include "Common/Dialects.h"

namespace tile::ir {

/// The integer that holds an element in memory: its bits, or a byte for a bool.
Value toStored(Builder &b, Value element);
Value fromStored(Builder &b, Value stored, Type element);

/// One element as an integer, and several as a vector of at most 32-bit words, or of 64-bit
/// elements.
Value pack(Builder &b, ArrayRef<Value> elements);
SmallVector<Value> unpack(Builder &b, Value packed, Type element);

/// Any scalar or vector as another of the same size.
Value reinterpret(Builder &b, Value value, Type type);

SmallVector<Value> splitVector(Builder &b, Value vector);
Value joinScalars(Builder &b, ArrayRef<Value> scalars);
Value sliceVector(Builder &b, Value vector, int64_t first, int64_t count);
/// Takes a power of two of equal vectors.
Value joinVectors(Builder &b, ArrayRef<Value> parts);

/// Calls a function that is declared on first use. `result` may be null.
Value callExternal(Builder &b, StringRef name, Type result, ValueRange operands);
/// The results of inline PTX. `isPure` lets LLVM move and drop it.
SmallVector<Value> emitPtx(Builder &b, const Twine &text, const Twine &constraints,
                           TypeRange results, ValueRange operands, bool isPure);

} // namespace tile::ir
