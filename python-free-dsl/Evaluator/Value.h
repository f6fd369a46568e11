// What an expression evaluates to. Compile-time values and IR values stand side by side.
#pragma once

#include "Syntax/Ast.h"
#include "tile/Runtime/Signature.h"

#include "mlir/IR/Value.h"

#include <variant>

namespace tile::dsl {

struct Value;
struct Module;
class BuiltinCall;
class Tracer;

using Shape = llvm::SmallVector<int64_t, 4>;

/// A `tl.dtype`: a number type, a pointer to one, or with a shape the type of a whole tile.
struct Type {
  DType dtype = DType::I32;
  bool isPointer = false;
  Shape shape;

  bool isFloat() const { return !isPointer && tile::isFloat(dtype); }
  bool isInteger() const { return !isPointer && !tile::isFloat(dtype); }
  bool is(DType other) const { return !isPointer && dtype == other; }
  bool operator==(const Type &) const = default;
};

/// A run-time scalar or tile. It keeps the signedness that the IR's types leave out.
struct Tensor {
  mlir::Value ir;
  /// Of one element.
  Type type;
  /// For an fp32 scalar that comes from a float argument, the same value with all its digits.
  mlir::Value exact;
  /// For a narrow float in a pointwise function, the fp32 value that it is rounded from. Arithmetic
  /// goes on from that, as PyTorch's does, while the function still sees its operands' type.
  mlir::Value unrounded;

  ArrayRef<int64_t> shape() const;
  bool operator==(const Tensor &) const = default;
};

/// Values never change, so containers are shared. Assigning to an item rebinds the name.
class Items {
public:
  Items();
  Items(std::vector<Value> values);
  const std::vector<Value> &operator*() const { return *values; }
  const std::vector<Value> *operator->() const { return values.get(); }
  bool operator==(const Items &other) const;

  /// What a value counts for: one, and each value and character in it. Sharing would otherwise let
  /// 60 steps make a tuple that takes 2^60 to print or compare.
  static size_t weigh(const Value &value);
  /// Complains of more than a container may hold.
  static void limitWeight(Integer weight);

private:
  static llvm::SmallVector<const Items *, 2> getParts(const Value &value);

  std::shared_ptr<const std::vector<Value>> values;
  uint32_t weight = 0, depth = 0;
};

/// A tuple or a list, or an object of the standard library, which is a tuple with methods.
struct Tuple {
  Items items;
  /// The module under `stdlib/methods` that has its methods and properties.
  std::string kind = "tuple";

  bool operator==(const Tuple &) const = default;
};

struct Dict {
  Items keys, values;
  bool operator==(const Dict &) const = default;
};

/// A slice, or the bounds of a loop: start, stop and step.
struct Range {
  enum Kind : uint8_t { Slice, Loop, Unrolled };

  Kind kind;
  Items bounds;
  bool operator==(const Range &) const = default;
};

using Builtin = Value (*)(BuiltinCall &);

struct FunctionInfo {
  enum Kind : uint8_t {
    Host,      ///< Ordinary Python, which is never run.
    Jit,       ///< Triton's rules: a number that is assigned or returned becomes a typed scalar.
    Constexpr, ///< Numbers stay numbers: `@constexpr_function`, lambdas and most of `stdlib/`.
    Native,    ///< Declared in `stdlib/` and written in C++.
  };

  Kind kind = Host;
  const FunctionDef *def = nullptr;
  Module *module = nullptr;
  /// Null for a function that Triton has and Tile does not support yet.
  std::function<Value(BuiltinCall &)> builtin;
  bool isProperty = false;
  /// Its `pointwise_dynamic` decorator, or null.
  const Expr *pointwise = nullptr;
  /// Its `autotune` (true) and `heuristics` (false) decorators, the outermost first.
  std::vector<std::pair<bool, const Expr *>> tuning;
  std::vector<std::string> doNotSpecialize;
  std::vector<const Expr *> unknownDecorators;
  /// For a lambda, the local variables where it was made.
  std::vector<std::pair<StringRef, Value>> captures;
};

struct Function {
  std::shared_ptr<const FunctionInfo> info;
  /// The object of a method.
  Items boundArguments;

  bool operator==(const Function &) const = default;
};

/// What only host code could tell, or a variable that has no value here. Using it is an error.
struct Unknown {
  /// The dotted name, as far as it is known.
  std::string name;
  std::string reason;

  bool operator==(const Unknown &) const = default;
};

struct Ellipsis {
  bool operator==(const Ellipsis &) const = default;
};

/// In a heuristic, a value that depends on the arguments of the launch.
struct Traced {
  Tracer *tracer;
  uint32_t node;

  bool operator==(const Traced &) const = default;
};

struct Value : std::variant<None, bool, Integer, double, std::string, Type, Tensor, Tuple, Dict,
                            Range, Function, Module *, Unknown, Ellipsis, Traced> {
  using variant::variant;
  Value(DType dtype) : variant(Type{dtype}) {}
  static Value of(std::vector<Value> items) { return Tuple{std::move(items)}; }
  static Value of(ArrayRef<int64_t> integers);

  template <typename T> bool is() const { return std::holds_alternative<T>(*this); }
  template <typename T> const T *get() const { return std::get_if<T>(this); }
  bool isNumber() const { return is<bool>() || is<Integer>() || is<double>(); }
};

/// A fault found by code that does not know where in the source it is. The evaluator adds that.
struct Complaint {
  std::string message;
  /// The value is not wrong; it would take host code to know it.
  bool needsHost = false;
};

[[noreturn]] inline void complain(const Twine &message) { throw Complaint{message.str()}; }

/// As Python's `str`.
std::string toText(const Value &value);
/// For messages: `an fp32 tile of shape [128]`, `the integer 5`.
std::string describe(const Value &value);
std::string toText(ArrayRef<int64_t> shape);

/// A scalar whose value is known as a number, and anything else as it is. Triton turns a number
/// into a scalar when it is assigned, and Tile still accepts it where a constant is needed.
Value toCompileTime(const Value &value);
/// The value of a bool or an integer.
std::optional<Integer> toInteger(const Value &value);
std::optional<double> toDouble(const Value &value);

/// Nothing for tuples, functions and the other values that a `Constant` cannot hold.
std::optional<Constant> toConstant(const Value &value);
/// The same, with a tuple of constants as its text.
std::optional<Constant> toLaunchConstant(const Value &value);

} // namespace tile::dsl
