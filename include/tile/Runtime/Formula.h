// A heuristic from source, reduced to arithmetic on the arguments of a launch. The front end traces
// it once, so a launch needs no interpreter, and a bundle can carry it.
#pragma once

#include "tile/Runtime/Grid.h"

namespace tile {

class Formula {
public:
  /// In the order of `spellings`.
  enum class Op : uint8_t {
    Constant,
    Argument,
    Fail,
    Choose,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Equal,
    Less,
    Int,
    Float,
    BitLength,
    Log,
    Log2,
    Sqrt,
    DType,
    ElementSize,
    Address
  };
  static constexpr auto spellings = std::to_array<std::string_view>({"constant",   "argument",
                                                                     "fail",       "choose",
                                                                     "+",          "-",
                                                                     "*",          "/",
                                                                     "//",         "%",
                                                                     "**",         "<<",
                                                                     ">>",         "&",
                                                                     "|",          "^",
                                                                     "==",         "<",
                                                                     "int",        "float",
                                                                     "bit_length", "log",
                                                                     "log2",       "sqrt",
                                                                     "dtype",      "element_size",
                                                                     "data_ptr"});
  static std::optional<Op> parse(std::string_view spelling);

  struct Node {
    Op op = Op::Constant;
    /// Earlier nodes. `Choose` has a condition, and the results for true and for false.
    std::vector<uint32_t> operands;
    /// The constant, the number of the parameter, or why host code is needed.
    Constant value;

    bool operator==(const Node &) const = default;
  };

  /// What `evaluate` throws where it reaches a `Fail`.
  struct NeedsHost {
    std::string why;
  };

  /// Returns the node's number. Throws an `Error` if it is malformed or makes the formula too long.
  uint32_t add(Node node);
  /// By Python's rules, in 64 bits. The result may refer to the formula.
  Argument evaluate(uint32_t node, const Meta &arguments) const;

  const std::vector<Node> &nodes() const { return all; }

private:
  std::vector<Node> all;
  /// The most steps that each node takes.
  std::vector<uint32_t> costs;
};

} // namespace tile
