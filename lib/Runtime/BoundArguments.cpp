#include "BoundArguments.h"

#include "tile/Runtime/Backend.h"

#include <algorithm>

namespace tile {
namespace {

using Kind = Argument::Kind;

std::string describe(const Argument &argument) {
  if (argument.isMemory())
    return "a buffer of " + std::string(nameOf(argument.dtype));
  return toString(argument.toConstant());
}

bool fits(const Argument &integer, DType dtype) {
  auto value = static_cast<int64_t>(integer.bits);
  if (integer.kind == Kind::UInt)
    return dtype == DType::U64;
  if (isUnsigned(dtype))
    return value >= 0 && (bitsOf(dtype) == 64 || value >> bitsOf(dtype) == 0);
  int64_t high = value >> (bitsOf(dtype) - 1);
  return high == 0 || high == -1;
}

} // namespace

BoundArguments::BoundArguments(const KernelSource &kernel, std::span<const Argument> arguments)
    : kernel(kernel) {
  const std::vector<std::string> &names = kernel.parameterNames;
  std::fill_n(values.begin(), names.size(), nullptr);

  size_t next = 0;
  for (const Argument &argument : arguments) {
    size_t index = next;
    if (!argument.name.empty()) {
      // Keywords mostly come in the order of the parameters.
      if (index >= names.size() || names[index] != argument.name)
        index = std::ranges::find(names, argument.name) - names.begin();
      // As in Triton, a parameter that is named like an option gets its value too.
      bool isOption = setOption(argument);
      if (index == names.size()) {
        if (isOption)
          continue;
        throw Error("kernel '" + kernel.name + "' has no parameter '" + std::string(argument.name) +
                    "'");
      }
    } else if (index >= names.size()) {
      throw Error("too many arguments: kernel '" + kernel.name + "' takes " +
                  std::to_string(names.size()));
    }
    if (values[index])
      refuse(index, "is given twice");
    values[index] = &argument;
    next = index + 1;
  }
}

void BoundArguments::complete(std::span<const Argument> defaults) {
  const std::vector<std::string> &names = kernel.parameterNames;
  for (size_t i = 0; i < names.size(); ++i) {
    if (values[i])
      continue;
    const Parameter &parameter = kernel.parameters[i];
    if (!parameter.defaultValue)
      throw Error("kernel '" + kernel.name + "' needs a value for " +
                  (parameter.isConstexpr ? "constexpr '" : "argument '") + names[i] + "'");
    values[i] = &defaults[i];
  }
}

bool BoundArguments::setOption(const Argument &argument) {
  auto count = [&](uint64_t most) {
    if (argument.kind != Kind::Int || argument.bits > most)
      throw Error(std::string(argument.name) + " must be an integer from 0 to " +
                  std::to_string(most) + ", but is " + describe(argument));
    return static_cast<unsigned>(argument.bits);
  };
  if (argument.name == "num_warps") {
    options.numWarps = count(32);
    if (options.numWarps & (options.numWarps - 1))
      throw Error("num_warps must be a power of two, but is " + describe(argument));
  } else if (argument.name == "num_stages") {
    options.numStages = count(32);
  } else if (argument.name == "enable_fp_fusion") {
    options.contract = argument.bits != 0;
  } else if (argument.name == "check_accesses") {
    checksAccesses = argument.bits != 0;
  } else if (argument.name == "launch_cooperative_grid") {
    if (argument.bits != 0)
      throw Error("a cooperative launch is not supported: a program may wait only for those with "
                  "lower numbers");
  } else {
    return false;
  }
  return true;
}

std::optional<ParameterType> BoundArguments::runtimeType(size_t index) const {
  const Parameter &parameter = kernel.parameters[index];
  const Argument &argument = *values[index];
  if (parameter.isConstexpr) {
    if (argument.isMemory())
      refuse(index, "is a constexpr, so it cannot be a buffer");
    return std::nullopt;
  }
  if (parameter.type && argument.kind != Kind::None) {
    checkDeclaredType(index, *parameter.type);
    return parameter.type;
  }
  return naturalType(argument);
}

std::optional<ParameterType> naturalType(const Argument &argument) {
  switch (argument.kind) {
  case Kind::Buffer:
  case Kind::Pointer:
    return ParameterType{argument.dtype, true};
  case Kind::Int:
    return ParameterType{fits(argument, DType::I32) ? DType::I32 : DType::I64};
  case Kind::UInt:
    return ParameterType{DType::U64};
  case Kind::Bool:
    return ParameterType{DType::Bool};
  case Kind::Float:
    return ParameterType::pythonFloat();
  default:
    return std::nullopt;
  }
}

void BoundArguments::checkDeclaredType(size_t index, ParameterType declared) const {
  const Argument &argument = *values[index];
  bool matches = argument.isNumber();
  if (declared.isPointer)
    matches = argument.isMemory() && argument.dtype == declared.dtype;
  else if (!isFloat(declared.dtype))
    matches = matches && argument.kind != Kind::Float && fits(argument, declared.dtype);
  if (!matches)
    refuse(index, "has type " + toString(declared) + ", so it cannot be " + describe(argument));
}

Backend &BoundArguments::device(std::optional<Device> requested) const {
  Backend *found = requested ? &requested->backend() : nullptr;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    Backend *backend = values[i]->backend;
    if (!backend || backend == found)
      continue;
    if (found)
      refuse(i,
             "is on " + backend->description() + ", but the launch is on " + found->description());
    found = backend;
  }
  return found ? *found : Device::automatic().backend();
}

Signature BoundArguments::signature() const {
  Signature signature{{}, options};
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (std::optional<ParameterType> type = runtimeType(i))
      signature.bindings.emplace_back(*type);
    else
      signature.bindings.emplace_back(values[i]->toConstant());
  }
  return signature;
}

bool isLaunchOption(std::string_view name) { return std::ranges::count(launchOptions, name) != 0; }

void refuseArgument(const KernelSource &kernel, size_t parameter, const std::string &why) {
  throw Error("argument '" + kernel.parameterNames[parameter] + "' of kernel '" + kernel.name +
              "' " + why);
}

} // namespace tile
