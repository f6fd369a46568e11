// The built-in operators. Their results and types are PyTorch's; docs/operators.md has the details.
// Each is one kernel, whatever terms it gets: `fix(a * b + c)`.
#pragma once

#include "tile/Operators/Pointwise.h"
#include "tile/Operators/Registry.h"

namespace tile {

struct Destination {
  /// Allocated if it is left out.
  Tensor out;
  Stream stream;
};

/// `a + alpha * b`.
TILE_API Tensor add(const Operand &a, const Operand &b, const Operand &alpha = 1,
                    const Destination &to = {});
/// PyTorch's `add_`: the same, into `a`.
TILE_API Tensor addInPlace(const Tensor &a, const Operand &b, const Operand &alpha = 1,
                           Stream stream = {});
/// `a + b`, for two tensors of one shape.
TILE_API Tensor fusedAdd(const Operand &a, const Operand &b, const Destination &to = {});
TILE_API Tensor multiply(const Operand &a, const Operand &b, const Destination &to = {});
/// Rounds towards zero. With `to.out` it is PyTorch's `fix_out`.
TILE_API Tensor fix(const Operand &a, const Destination &to = {});
/// Computes a term, or copies a tensor.
TILE_API Tensor evaluate(const Operand &a, const Destination &to = {});

/// The same operators, put off to be fused into the call that uses them.
namespace lazy {
TILE_API Term add(const Operand &a, const Operand &b, const Operand &alpha = 1);
TILE_API Term fusedAdd(const Operand &a, const Operand &b);
TILE_API Term multiply(const Operand &a, const Operand &b);
TILE_API Term fix(const Operand &a);
} // namespace lazy

inline Term operator+(const Operand &a, const Operand &b) { return lazy::add(a, b); }
inline Term operator*(const Operand &a, const Operand &b) { return lazy::multiply(a, b); }

} // namespace tile
