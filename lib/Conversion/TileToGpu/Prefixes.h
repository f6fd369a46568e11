// Moving the first bytes of a vector: whole words in place, then the part of the word that is cut.
// Going by elements would take a register for each, and twice the code.
#pragma once

#include "Common/Registers.h"

namespace tile::ir {

/// `bytes` is an `i32`, a multiple of `elementBytes` and less than the size of `packed`.
Value loadPrefix(Builder &b, Value address, Value bytes, Value packed, unsigned elementBytes,
                 function_ref<Value(Value address, Value predicate, Value other)> load);
void storePrefix(Builder &b, Value address, Value bytes, Value packed, unsigned elementBytes,
                 function_ref<void(Value address, Value value, Value predicate)> store);

} // namespace tile::ir
