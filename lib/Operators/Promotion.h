// PyTorch's type promotion.
#pragma once

#include "tile/Operators/Pointwise.h"

namespace tile {

/// Collects operands, and gives their common type. Tensors with dimensions decide it; 0-d tensors,
/// and after them numbers, count only if they are of a higher kind: bool, integer, float, complex.
class CommonType {
public:
  /// The operand is a tensor, a term or a number.
  void add(const Operand &operand);
  ElementType get() const;

private:
  std::optional<ElementType> tensors, scalars, numbers;
};

/// The type of a number as an operand; nothing for other constants.
std::optional<ElementType> typeOfNumber(const Operand &operand);

/// The type that the operands are converted to, and that of the result.
struct Promoted {
  ElementType operands, result;
};
Promoted applyPromotion(Promotion method, ElementType common);

/// Whether a result may be stored as `to`, which is so unless that is of a lower kind.
bool canCast(ElementType from, ElementType to);

} // namespace tile
