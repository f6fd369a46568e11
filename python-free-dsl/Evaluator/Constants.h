// Python's operators, on values that are known at compile time.
#pragma once

#include "Evaluator/Value.h"

namespace tile::dsl {

/// The most items that a compile-time sequence or loop may have.
inline constexpr size_t maxItems = size_t{1} << 16;

/// Throws the error for using an `Unknown`, and does nothing for other values.
void requireKnown(const Value &value);

bool isTruthy(const Value &value);
/// Python's `==`, under which `1 == 1.0 == True`.
bool areEqual(const Value &left, const Value &right);
Value applyToConstant(Operator op, const Value &operand);
Value applyToConstants(Operator op, const Value &left, const Value &right);
Value subscriptConstant(const Value &container, const Value &index);
/// The position that a possibly negative `index` names among `size` items.
size_t resolveIndex(const Value &index, size_t size);
/// The items of a tuple, string, range or dict.
std::vector<Value> iterate(const Value &iterable);

} // namespace tile::dsl
