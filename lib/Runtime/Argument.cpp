#include "tile/Runtime/Grid.h"
#include "tile/Runtime/Signature.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tile {
namespace {

std::string spell(None) { return "None"; }
std::string spell(bool value) { return value ? "True" : "False"; }
std::string spell(int64_t value) { return std::to_string(value); }
std::string spell(uint64_t value) { return std::to_string(value); }
std::string spell(DType value) { return "tl." + std::string(infoOf(value).languageName); }
std::string spell(const Expression &value) { return value.text; }

std::string spell(double value) {
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  if (!std::isfinite(value))
    return "float('" + text + "')";
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string spell(const std::string &value) {
  std::string text = "'";
  for (char c : value) {
    if (c == '\n' || c == '\r')
      text += c == '\n' ? "\\n" : "\\r";
    else if (c == '\'' || c == '\\')
      text += {'\\', c};
    else
      text += c;
  }
  return text + "'";
}

} // namespace

std::string toString(const Constant &constant) {
  return std::visit([](const auto &value) { return spell(value); }, constant);
}

std::string toString(ParameterType type) {
  if (type.isPythonFloat)
    return "float";
  return (type.isPointer ? "*" : "") + std::string(nameOf(type.dtype));
}

std::optional<ParameterType> parseParameterType(std::string_view text) {
  if (text == "float")
    return ParameterType::pythonFloat();
  bool isPointer = text.starts_with('*');
  if (std::optional<DType> dtype = parseDType(text.substr(isPointer ? 1 : 0)))
    return ParameterType{*dtype, isPointer};
  return std::nullopt;
}

std::string toString(ParameterType type, ArgumentFacts facts) {
  return toString(type) + (facts.isOne            ? "=1"
                           : facts.multipleOf > 1 ? ":" + std::to_string(facts.multipleOf)
                                                  : "");
}

std::optional<Target> parseTarget(std::string_view text) {
  for (unsigned level = 1; level <= 4; ++level)
    if (const Target target{DeviceKind::Cpu, level};
        text == "cpu" ? level == hostCpuLevel() : text == toString(target))
      return target;
  Target target;
  const char *end = text.end() - (text.ends_with('a') ? 1 : 0);
  if (text.starts_with("sm_") && std::from_chars(text.begin() + 3, end, target.arch) ==
                                     std::from_chars_result{end, std::errc()})
    return target;
  return std::nullopt;
}

std::string toString(Target target) {
  if (target.kind == DeviceKind::Cuda)
    return "sm_" + std::to_string(target.arch);
  const unsigned level = cpuLevelOf(target);
  return (target.kind == DeviceKind::Sim ? "sim on x86-64" : "x86-64") +
         (level > 1 ? "-v" + std::to_string(level) : "");
}

bool Signature::operator==(const Signature &other) const {
  auto floatOf = [](const Binding &binding) {
    return std::get_if<double>(std::get_if<Constant>(&binding));
  };
  return options == other.options &&
         std::ranges::equal(bindings, other.bindings, [&](const Binding &a, const Binding &b) {
           return floatOf(a) && floatOf(b)
                      ? std::bit_cast<uint64_t>(*floatOf(a)) == std::bit_cast<uint64_t>(*floatOf(b))
                      : a == b;
         });
}

Argument Argument::of(const Constant &constant) {
  return std::visit([](const auto &value) { return Argument(value); }, constant);
}

Constant Argument::toConstant() const {
  switch (kind) {
  case Kind::None:
    return None{};
  case Kind::Bool:
    return bits != 0;
  case Kind::Int:
    return static_cast<int64_t>(bits);
  case Kind::UInt:
    return bits;
  case Kind::Float:
    return std::bit_cast<double>(bits);
  case Kind::String:
    return std::string(text);
  case Kind::DType:
    return static_cast<DType>(bits);
  case Kind::Expression:
    return Expression{std::string(text)};
  case Kind::Buffer:
  case Kind::Pointer:
    break;
  }
  throw Error("a buffer is not a compile-time value");
}

const Argument &Meta::argument(size_t index) const {
  if (index >= parameterNames.size() || !values[index])
    throw Error(
        (index < parameterNames.size() ? "'" + parameterNames[index] + "'" : "an argument") +
        " is read before it has a value");
  return *values[index];
}

const Argument &Meta::argument(std::string_view name) const {
  // Meta-parameters come last.
  for (size_t i = parameterNames.size(); i-- > 0;)
    if (parameterNames[i] == name)
      return argument(i);
  throw Error("the grid reads '" + std::string(name) + "', which is not a parameter of the kernel");
}

int64_t Meta::operator[](std::string_view name) const {
  const Argument &value = argument(name);
  if (value.kind != Argument::Kind::Int && value.kind != Argument::Kind::Bool)
    throw Error("the grid reads '" + std::string(name) + "', which is not an integer");
  return static_cast<int64_t>(value.bits);
}

} // namespace tile
