#include "VariantTable.h"

#include <algorithm>

namespace tile {
namespace {

using Kind = Argument::Kind;

// A variant's key has one byte for each run-time argument, the log2 of its `multipleOf` or
// `isOneKey`, and then one byte of flags.
constexpr uint8_t isOneKey = 0xff, disjointFlag = 1, smallBuffersFlag = 2;

/// Few classes keep the variants few: enough for a 16-byte access, for an 8-byte one, or neither.
uint8_t classify(const Argument &argument, const ArgumentUse &use) {
  if (use.isStride && argument.bits == 1)
    return isOneKey;
  for (unsigned multiple : {use.tileLength, use.usefulMultiple, use.usefulMultiple / 2})
    if (multiple > 1 && (argument.bits & (multiple - 1)) == 0)
      return std::countr_zero(multiple);
  return 0;
}

bool overlap(const Argument &a, const Argument &b) {
  return a.kind == Kind::Pointer || b.kind == Kind::Pointer ||
         (a.bits < b.bits + b.bytes && b.bits < a.bits + a.bytes);
}

uint8_t classifyBuffers(std::span<const Argument *const> arguments,
                        std::span<const ArgumentUse> uses) {
  uint8_t flags = disjointFlag | smallBuffersFlag;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument &buffer = *arguments[i];
    if (!buffer.isMemory())
      continue;
    if (buffer.kind == Kind::Pointer ||
        buffer.bytes >= std::min(smallBufferBytes, smallBufferElements * sizeOf(buffer.dtype)))
      flags &= ~smallBuffersFlag;
    if (!uses[i].isWritten)
      continue;
    for (size_t j = 0; j < arguments.size(); ++j)
      if (j != i && arguments[j]->isMemory() && overlap(buffer, *arguments[j]))
        flags &= ~disjointFlag;
  }
  return flags;
}

Assumptions decode(std::span<const uint8_t> key) {
  Assumptions assumptions;
  for (uint8_t byte : key.first(key.size() - 1))
    assumptions.arguments.push_back({byte == isOneKey ? 1 : 1U << byte, byte == isOneKey});
  assumptions.disjoint = (key.back() & disjointFlag) != 0;
  assumptions.smallBuffers = (key.back() & smallBuffersFlag) != 0;
  return assumptions;
}

void checkRequiredFlags(const std::string &kernel, const Assumptions &required,
                        const Assumptions &actual) {
  if (required.disjoint && !actual.disjoint)
    throw Error("kernel '" + kernel +
                "' was compiled for buffers that do not overlap, but these may");
  if (required.smallBuffers && !actual.smallBuffers)
    throw Error(
        "kernel '" + kernel +
        "' was compiled for 32-bit offsets, but a buffer or the grid is too large for them");
}

void checkRequiredFacts(const BoundArguments &arguments, size_t parameter, ArgumentFacts required) {
  const Argument &argument = arguments[parameter];
  if (argument.isMemory())
    required.multipleOf = std::max<unsigned>(required.multipleOf, sizeOf(argument.dtype));
  if (argument.bits & (required.multipleOf - 1))
    arguments.refuse(parameter, (argument.isMemory() ? "must have an address that is a multiple of "
                                                     : "must be a multiple of ") +
                                    std::to_string(required.multipleOf));
  if (required.isOne && argument.bits != 1)
    arguments.refuse(parameter, "must be 1");
}

} // namespace

VariantTable::VariantTable(std::shared_ptr<const KernelSource> kernel) : source(std::move(kernel)) {
  if (source->parameters.size() > maxParameters)
    throw Error("kernel '" + source->name + "' has more than " + std::to_string(maxParameters) +
                " parameters");
  for (const Parameter &parameter : source->parameters)
    defaults.push_back(parameter.defaultValue ? Argument::of(*parameter.defaultValue) : Argument());
}

VariantTable::Instance &VariantTable::findInstance(const BoundArguments &arguments) {
  // One word for a type and two for a constant; the low bit of the first word tells which.
  std::array<uint64_t, 2 * maxParameters + 1> storage;
  size_t length = 0;
  const CompileOptions &options = arguments.options;
  storage[length++] = options.numWarps << 16 | options.numStages << 8 | unsigned{options.contract};
  const size_t count = source->parameters.size();
  for (size_t i = 0; i < count; ++i) {
    if (std::optional<ParameterType> type = arguments.runtimeType(i)) {
      storage[length++] = static_cast<unsigned>(type->dtype) << 3 | unsigned{type->isPointer} << 2 |
                          unsigned{type->isPythonFloat} << 1;
    } else {
      storage[length++] = static_cast<unsigned>(arguments[i].kind) << 1 | 1;
      storage[length++] = arguments[i].bits;
    }
  }
  std::span<const uint64_t> key(storage.data(), length);

  auto matches = [&](const Instance &instance) {
    return std::ranges::equal(instance.key, key) &&
           std::ranges::all_of(instance.texts, [&](const auto &text) {
             return arguments[text.first].text == text.second;
           });
  };
  if (Instance *found = instances.find(matches))
    return *found;

  std::scoped_lock lock(compiling);
  if (Instance *found = instances.find(matches))
    return *found;
  auto instance = std::make_unique<Instance>();
  instance->key.assign(key.begin(), key.end());
  for (size_t i = 0; i < count; ++i) {
    if (arguments.runtimeType(i))
      instance->runtimeParameters.push_back(i);
    else if (arguments[i].kind == Kind::String || arguments[i].kind == Kind::Expression)
      instance->texts.emplace_back(i, arguments[i].text);
  }
  instance->kernel = source->instantiate(arguments.signature());
  return instances.add(std::move(instance));
}

const Executable &VariantTable::lookUp(const BoundArguments &arguments, const Grid &grid,
                                       Backend &device, const Argument **runtimeArguments) {
  Instance &instance = findInstance(arguments);
  const TypedKernel &kernel = *instance.kernel;
  const size_t count = instance.runtimeParameters.size();

  std::array<uint8_t, maxParameters + 1> storage;
  for (size_t i = 0; i < count; ++i) {
    size_t parameter = instance.runtimeParameters[i];
    checkRequiredFacts(arguments, parameter, kernel.required.arguments[i]);
    runtimeArguments[i] = &arguments[parameter];
    storage[i] = classify(arguments[parameter], kernel.uses[i]);
  }
  storage[count] = classifyBuffers({runtimeArguments, count}, kernel.uses) &
                   (grid[0] > kernel.maxSmallGrid ? disjointFlag : ~0);
  std::span<const uint8_t> key(storage.data(), count + 1);

  auto matches = [&](const Variant &variant) {
    return variant.device == &device && std::ranges::equal(variant.key, key);
  };
  if (Variant *found = instance.variants.find(matches))
    return *found->executable;

  std::scoped_lock lock(compiling);
  if (Variant *found = instance.variants.find(matches))
    return *found->executable;
  if (device.target().kind == DeviceKind::Custom)
    throw Error("kernel '" + source->name + "' cannot run on " + device.description() +
                ", for which Tile has no code generator");
  Assumptions assumptions = decode(key);
  checkRequiredFlags(source->name, kernel.required, assumptions);
  auto variant =
      std::make_unique<Variant>(Variant{&device,
                                        {key.begin(), key.end()},
                                        device.load(kernel.compile(assumptions, device.target()))});
  ++variantCount;
  return *instance.variants.add(std::move(variant)).executable;
}

} // namespace tile
