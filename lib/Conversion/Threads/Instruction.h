#pragma once

#include "Common/Registers.h"

#include "llvm/ADT/StringExtras.h"

namespace tile::ir {

/// Inline PTX, built up with its operands.
class Instruction {
public:
  explicit Instruction(Builder &b) : b(b) {}

  /// Results come before all inputs. Each gives the text that names it.
  std::string result(Type type) {
    types.push_back(type);
    return add("=" + getConstraint(type));
  }
  std::string input(Value value) {
    operands.push_back(value);
    return add(getConstraint(value.getType()));
  }
  std::string results(TypeRange all) {
    return braced(llvm::map_to_vector(all, [&](Type type) { return result(type); }));
  }
  std::string inputs(ValueRange all) {
    return braced(llvm::map_to_vector(all, [&](Value value) { return input(value); }));
  }
  /// The value that a result keeps if the instruction does not run.
  void preset(size_t result, Value value) {
    operands.push_back(value);
    add(std::to_string(result));
  }
  std::string address(Space space, Value value) {
    return "[" + input(space == Space::Shared ? b.resize(value, 32, false) : value) + "]";
  }
  std::string guard(Value predicate) {
    return getConstantInteger(predicate).value_or(0) ? "" : "@" + input(predicate) + " ";
  }

  SmallVector<Value> emit(const Twine &text) {
    return emitPtx(b, text, llvm::join(constraints, ","), types, operands, false);
  }

private:
  static std::string braced(ArrayRef<std::string> names) {
    return "{" + llvm::join(names, ", ") + "}";
  }
  static std::string getConstraint(Type type) {
    const unsigned bits = getElementBits(type);
    return bits == 1 ? "b" : bits == 16 ? "h" : bits == 32 ? "r" : "l";
  }
  std::string add(std::string constraint) {
    constraints.push_back(std::move(constraint));
    return "$" + std::to_string(constraints.size() - 1);
  }

  Builder &b;
  SmallVector<std::string> constraints;
  SmallVector<Type> types;
  SmallVector<Value> operands;
};

} // namespace tile::ir
