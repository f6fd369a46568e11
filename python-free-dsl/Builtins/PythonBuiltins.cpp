// The primitives under Python's own builtins and Triton's compile-time functions.
#include "Builtins/Builtins.h"
#include "Evaluator/Constants.h"
#include "Evaluator/Tracer.h"
#include "tile/Dialect/MathTable.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace tile::dsl {
namespace {

Value kindOf(BuiltinCall &call) {
  const Value &value = call["value"];
  requireKnown(value);
  static constexpr std::array<const char *, std::variant_size_v<Value::variant>> names = {
      "NoneType", "bool",  "int",      "float",  "str", "dtype",    "tensor", "tuple",
      "dict",     "range", "function", "module", "",    "ellipsis", "traced"};
  return value.is<Tuple>() ? value.get<Tuple>()->kind : names[value.index()];
}

Value makeInt(BuiltinCall &call) {
  if (const auto *traced = call["x"].get<Traced>())
    return Tracer::call("int", *traced);
  const Value value = toCompileTime(call["x"]);
  if (std::optional<Integer> integer = toInteger(value))
    return *integer;
  if (const auto *real = value.get<double>(); real && std::abs(*real) < 0x1p126)
    return static_cast<Integer>(*real);
  int64_t parsed = 0;
  if (!value.is<std::string>() || StringRef(toText(value)).trim().getAsInteger(10, parsed))
    call.refuse("x", "a finite compile-time number, or its digits");
  return Integer{parsed};
}

Value makeFloat(BuiltinCall &call) {
  if (const auto *traced = call["x"].get<Traced>())
    return Tracer::call("float", *traced);
  const Value value = toCompileTime(call["x"]);
  if (std::optional<double> real = toDouble(value))
    return *real;
  const std::string spelled =
      value.is<std::string>() ? StringRef(toText(value)).trim().lower() : "";
  StringRef digits = spelled;
  const double sign = digits.consume_front("-") ? -1 : (digits.consume_front("+"), 1);
  double parsed = HUGE_VAL;
  if (digits != "inf" && digits != "infinity" && digits.getAsDouble(parsed))
    call.refuse("x", "a compile-time number, or its digits");
  return sign * parsed;
}

Value hostMath(BuiltinCall &call) {
  if (const auto *traced = call["x"].get<Traced>())
    return Tracer::call(call.text("name"), *traced);
  const double x = call.with("x", [&](const Value &value) {
    std::optional<double> real = toDouble(toCompileTime(value));
    if (!real)
      complain("Python's math module works at compile time, but this is " + describe(value) +
               "; use tl.math");
    return *real;
  });
  const std::string name = call.text("name");
  const auto row = std::ranges::find_if(getMathTable(), [&](const MathFunction &function) {
    return function.name == name && function.signature == "dd";
  });
  return name == "sqrt"
             ? std::sqrt(x)
             : reinterpret_cast<double (*)(double)>(const_cast<void *>(row->hostFunction))(x);
}

Value makeRange(BuiltinCall &call) {
  const bool hasStart = !call["stop"].is<None>();
  const Value zero = Integer{0}, one = Integer{1};
  return Range{call.flag("unrolled") ? Range::Unrolled : Range::Loop,
               std::vector{hasStart ? call["start"] : zero, call[hasStart ? "stop" : "start"],
                           call["step"].is<None>() ? one : call["step"]}};
}

Value getAttribute(BuiltinCall &call) {
  requireKnown(call["object"]);
  if (std::optional<Value> value =
          call.evaluator.findAttribute(call["object"], call.text("name"), call.site))
    return *value;
  const std::vector<Value> fallback = iterate(call["default"]);
  if (fallback.empty())
    complain(describe(call["object"]) + " has no attribute '" + call.text("name") + "'");
  return fallback.front();
}

Value makeDType(BuiltinCall &call) {
  if (std::optional<DType> dtype = parseDType(call.text("name")))
    return *dtype;
  call.refuse("name", "the name of a type that Tile supports");
}

Value pointerType(BuiltinCall &call) {
  Type type = call.type("element_ty");
  if (std::exchange(type.isPointer, true))
    complain("pointers to pointers are not supported; load the address as tl.int64 and convert it");
  return type;
}

} // namespace

ArrayRef<NamedBuiltin> getPythonBuiltins() {
  static const auto builtins = std::to_array<NamedBuiltin>({
      {"_kind", kindOf},
      {"_host_math", hostMath},
      {"_range", makeRange},
      {"_traced",
       [](BuiltinCall &call) {
         return Tracer::call(call.text("name"), *call["value"].get<Traced>());
       }},
      {"_object",
       [](BuiltinCall &call) -> Value {
         return Tuple{iterate(call["fields"]), call.text("kind")};
       }},
      {"_unknown",
       [](BuiltinCall &call) -> Value {
         return Unknown{call.text("name"), "'" + call.text("name") + "' " + call.text("why")};
       }},
      {"int", makeInt},
      {"float", makeFloat},
      {"str", [](BuiltinCall &call) -> Value { return toText(toCompileTime(call["object"])); }},
      {"bool", [](BuiltinCall &call) -> Value { return call.flag("x"); }},
      {"len",
       [](BuiltinCall &call) -> Value { return Integer{call.with("object", iterate).size()}; }},
      {"getattr", getAttribute},
      {"constexpr", [](BuiltinCall &call) { return toCompileTime(call["value"]); }},
      {"dtype", makeDType},
      {"pointer_type", pointerType},
  });
  return builtins;
}

} // namespace tile::dsl
