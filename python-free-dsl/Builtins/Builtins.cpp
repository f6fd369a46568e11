#include "Builtins/Builtins.h"

#include "Evaluator/Constants.h"

#include "mlir/IR/Verifier.h"

#include <thread>

namespace tile::dsl {

const CallArgument &BuiltinCall::find(StringRef name) const {
  return arguments[std::ranges::find(def.parameters, name, &ParameterDef::name) -
                   def.parameters.begin()];
}

void BuiltinCall::refuse(StringRef name, const Twine &expected) const {
  with(name, [&](const Value &value) {
    requireKnown(value);
    complain("'" + name + "' must be " + expected + ", but is " + describe(value));
  });
  llvm_unreachable("complain does not return");
}

static std::optional<int64_t> toInt64(const Value &value) {
  std::optional<Integer> integer = toInteger(toCompileTime(value));
  return integer && *integer == static_cast<int64_t>(*integer)
             ? std::optional(static_cast<int64_t>(*integer))
             : std::nullopt;
}

int64_t BuiltinCall::integer(StringRef name) const {
  if (std::optional<int64_t> integer = toInt64((*this)[name]))
    return *integer;
  refuse(name, "a constexpr integer");
}

bool BuiltinCall::flag(StringRef name) const { return with(name, isTruthy); }

std::string BuiltinCall::text(StringRef name) const {
  if (const auto *text = (*this)[name].get<std::string>())
    return *text;
  refuse(name, "a string");
}

Type BuiltinCall::type(StringRef name) const {
  if (const auto *type = (*this)[name].get<Type>())
    return {type->dtype, type->isPointer};
  refuse(name, "a type such as tl.float32");
}

Tensor BuiltinCall::tensor(StringRef name) const {
  return with(name, [&](const Value &value) { return rules().toTensor(value); });
}

std::vector<Tensor> BuiltinCall::tensors(StringRef name) const {
  return with(name, [&](const Value &value) {
    std::vector<Tensor> tensors;
    for (const Value &item : value.is<Tuple>() ? iterate(value) : std::vector{value})
      tensors.push_back(rules().toTensor(item));
    return tensors;
  });
}

Shape BuiltinCall::integers(StringRef name) const {
  const Value &value = (*this)[name];
  Shape integers;
  for (const Value &item : value.is<Tuple>() ? iterate(value) : std::vector{value}) {
    std::optional<int64_t> integer = toInt64(item);
    if (!integer)
      refuse(name, "a tuple of constexpr integers");
    integers.push_back(*integer);
  }
  return integers;
}

unsigned BuiltinCall::axis(StringRef name, size_t rank) const {
  const int64_t given = integer(name), count = static_cast<int64_t>(rank);
  if (given < -count || given >= count)
    refuse(name, "an axis of a tile with " + Twine(rank) + " dimensions");
  return given < 0 ? given + count : given;
}

Builtin findBuiltin(StringRef name) {
  for (ArrayRef<NamedBuiltin> family :
       {getPythonBuiltins(), getShapeBuiltins(), getMathBuiltins(), getMemoryBuiltins(),
        getCollectiveBuiltins(), getDebugBuiltins()})
    for (const NamedBuiltin &builtin : family)
      if (builtin.name == name)
        return builtin.function;
  return nullptr;
}

void requireValid(mlir::Operation *op) {
  std::string message;
  {
    // Other threads report to the same context.
    mlir::ScopedDiagnosticHandler capture(
        op->getContext(), [&, own = std::this_thread::get_id()](mlir::Diagnostic &diagnostic) {
          if (own == std::this_thread::get_id())
            message = diagnostic.str();
          return mlir::success(own == std::this_thread::get_id());
        });
    if (mlir::succeeded(op->getName().verifyInvariants(op)) &&
        mlir::succeeded(op->getName().verifyRegionInvariants(op)))
      return;
  }
  StringRef text = message;
  complain(text.consume_front("'tile.")
               ? "'" + text.split("' op").first + "'" + text.split("' op").second
               : text);
}

} // namespace tile::dsl
