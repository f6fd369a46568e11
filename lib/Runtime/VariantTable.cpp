#include "VariantTable.h"

#include "tile/Runtime/Stack.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

namespace tile {
namespace {

using Kind = Argument::Kind;

// An argument's byte in a variant's key is the log2 of its `multipleOf`, or `isOneKey`.
constexpr uint8_t isOneKey = 0xff, disjointFlag = 1, smallBuffersFlag = 2;

/// Few classes keep the variants few: enough for a 16-byte access, for an 8-byte one, or neither.
uint8_t classify(uint64_t bits, const ArgumentUse &use) {
  if (use.isStride && bits == 1)
    return isOneKey;
  const uint64_t divisor = bits ? bits & -bits : ~uint64_t{0};
  if (use.tileLength > 1 && divisor >= use.tileLength)
    return std::countr_zero(use.tileLength);
  return 2 * std::min<uint64_t>(divisor, use.usefulMultiple) < use.usefulMultiple
             ? 0
             : std::countr_zero(bits | use.usefulMultiple);
}

ArgumentFacts decode(uint8_t byte) { return {byte == isOneKey ? 1 : 1U << byte, byte == isOneKey}; }

/// False for an empty grid.
bool checkGrid(const Grid &grid) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  for (size_t axis = 0; axis < 3; ++axis)
    if (grid[axis] < 0 || grid[axis] > most)
      throw Error("the grid has " + std::to_string(grid[axis]) + " programs on axis " +
                  std::to_string(axis) + "; it must have 0 to " + std::to_string(most));
  int64_t total = 0;
  if (__builtin_mul_overflow(grid[0] * grid[1], grid[2], &total))
    throw Error("the grid has more than 2^63 programs");
  return total != 0;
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

} // namespace

VariantTable::VariantTable(std::shared_ptr<const KernelSource> kernel) : source(std::move(kernel)) {
  if (source->parameters.size() > maxParameters)
    throw Error("kernel '" + source->name + "' has more than " + std::to_string(maxParameters) +
                " parameters");
  for (const Parameter &parameter : source->parameters)
    defaults.push_back(parameter.defaultValue ? Argument::of(*parameter.defaultValue) : Argument());
}

ArgumentFacts VariantTable::coarsen(ArgumentFacts facts, const ArgumentUse &use) {
  return decode(classify(facts.isOne ? 1 : uint64_t{3} * facts.multipleOf, use));
}

const VariantTable::Form &VariantTable::findForm(std::span<const Argument> arguments,
                                                 const Placement &placement) {
  auto matches = [&](const Form &form) { return form.matches(arguments, placement.device); };
  const Form *form = lastForm.load(std::memory_order_acquire);
  if (form && matches(*form))
    return *form;
  form = forms.find(matches);
  form = form ? form : &addForm(arguments, placement);
  lastForm.store(form, std::memory_order_release);
  return *form;
}

const VariantTable::Form &VariantTable::addForm(std::span<const Argument> arguments,
                                                const Placement &placement) {
  BoundArguments bound(*source, arguments);
  bound.complete(defaults);
  auto form = std::make_unique<Form>(bound, arguments, placement.device);
  form->checksAccesses = bound.checksAccesses;
  auto instance = std::make_unique<Instance>();
  const Signature signature = instance->signature = bound.signature();
  form->instance = &instances.add(
      std::move(instance), [&](const Instance &known) { return known.signature == signature; });
  form->kernel = &form->instance->kernel.get(
      [&] { return withLargeStack([&] { return source->instantiate(signature); }); });

  for (size_t i = 0; i < signature.bindings.size(); ++i) {
    const auto *type = std::get_if<ParameterType>(&signature.bindings[i]);
    if (!type)
      continue;
    const auto parameter = static_cast<uint16_t>(i),
               slot = static_cast<uint16_t>(form->runtimeParameters.size());
    const ArgumentUse &use = form->kernel->uses.at(slot);
    const ArgumentFacts &required = form->kernel->required.arguments.at(slot);
    form->runtimeParameters.push_back(parameter);
    if (type->isPointer)
      form->buffers.push_back(parameter);
    if (type->isPointer && use.isWritten)
      form->written.push_back(parameter);
    const size_t bytes = type->isPointer ? sizeOf(type->dtype) : 1;
    if (type->isPointer || use.usefulMultiple > 1 || use.isStride || required.multipleOf > 1 ||
        required.isOne)
      form->checks.push_back({parameter, slot, std::max<uint32_t>(required.multipleOf, bytes) - 1,
                              required.isOne, type->isPointer,
                              bound[i].kind == Kind::Pointer
                                  ? 0
                                  : std::min(smallBufferBytes, smallBufferElements * bytes),
                              use});
  }
  return forms.add(std::move(form),
                   [&](const Form &known) { return known.matches(arguments, placement.device); });
}

void VariantTable::launch(const GridFunction &grid, std::span<const Argument> arguments,
                          const Placement &placement) {
  const Launch launch(*this, grid, arguments, placement);
  // An empty grid still compiles, so that a wrong call is reported whatever the data's size.
  launch.run(launch.findExecutable(), placement.stream);
}

VariantTable::Launch::Launch(VariantTable &table, const GridFunction &evaluateGrid,
                             std::span<const Argument> arguments, const Placement &placement)
    : table(table), form(table.findForm(arguments, placement)) {
  form.bind(arguments, values.data());
  grid = evaluateGrid({table.source->parameterNames, values.data()});
  isEmpty = !checkGrid(grid);

  bool isSmall = grid[0] <= form.kernel->maxSmallGrid;
  uint8_t *next = key.data();
  for (const Check &check : form.checks) {
    const Argument &argument = *values[check.parameter];
    if (argument.bits & check.misalignment || (check.mustBeOne && argument.bits != 1))
      refuse(check);
    isSmall &= !check.isMemory || argument.bytes < check.largeBytes;
    *next++ = classify(argument.bits, check.use);
  }
  *next = classifyBuffers() | (isSmall ? smallBuffersFlag : 0);
  if (form.checksAccesses && !isEmpty)
    unproved = findUnproved();
}

const AccessNumbers *VariantTable::Launch::findUnproved() const {
  std::array<const Argument *, maxParameters> arguments;
  const size_t count = form.runtimeParameters.size();
  for (size_t i = 0; i < count; ++i)
    arguments[i] = values[form.runtimeParameters[i]];
  return form.instance->bounds.find(*form.kernel, {arguments.data(), count}, grid);
}

uint8_t VariantTable::Launch::classifyBuffers() const {
  for (uint16_t written : form.written) {
    const Argument &a = *values[written];
    for (uint16_t other : form.buffers)
      if (const Argument &b = *values[other];
          other != written && (a.kind == Kind::Pointer || b.kind == Kind::Pointer ||
                               (a.bits < b.bits + b.bytes && b.bits < a.bits + a.bytes)))
        return 0;
  }
  return disjointFlag;
}

void VariantTable::Launch::refuse(const Check &check) const {
  refuseArgument(*table.source, check.parameter,
                 check.mustBeOne ? "must be 1"
                                 : (check.isMemory ? "must have an address that is a multiple of "
                                                   : "must be a multiple of ") +
                                       std::to_string(check.misalignment + 1));
}

Assumptions VariantTable::Launch::assumptions() const {
  const uint8_t *next = key.data();
  Assumptions assumptions;
  assumptions.arguments.resize(form.runtimeParameters.size());
  for (const Check &check : form.checks)
    assumptions.arguments[check.slot] = decode(*next++);
  assumptions.disjoint = (*next & disjointFlag) != 0;
  assumptions.smallBuffers = (*next & smallBuffersFlag) != 0;
  if (unproved)
    assumptions.unproved = *unproved;
  return assumptions;
}

std::vector<Argument> VariantTable::Launch::writtenBuffers() const {
  std::vector<Argument> buffers;
  buffers.reserve(form.written.size());
  for (uint16_t parameter : form.written)
    buffers.push_back(*values[parameter]);
  return buffers;
}

const Executable &VariantTable::Launch::findExecutable() const {
  const std::span<const uint8_t> wanted(key.data(), form.checks.size() + 1);
  auto matches = [&](const Variant &variant) {
    return variant.device == form.device && variant.unproved == unproved &&
           std::ranges::equal(variant.key, wanted);
  };
  Variant *variant = form.instance->variants.find(matches);
  if (!variant) {
    auto added = std::make_unique<Variant>();
    added->device = form.device;
    added->unproved = unproved;
    added->key.assign(wanted.begin(), wanted.end());
    variant = &form.instance->variants.add(std::move(added), matches);
  }
  return variant->executable.get([&] {
    const std::string &name = table.source->name;
    if (device().target().kind == DeviceKind::Custom)
      throw Error("kernel '" + name + "' cannot run on " + device().description() +
                  ", for which Tile has no code generator");
    checkRequiredFlags(name, form.kernel->required, assumptions());
    std::unique_ptr<Executable> loaded = withLargeStack(
        [&] { return device().load(form.kernel->compile(assumptions(), device())); });
    ++table.variantCount;
    return loaded;
  });
}

void VariantTable::Launch::run(const Executable &executable, Stream stream) const {
  if (isEmpty)
    return;
  alignas(uint64_t)
      std::array<std::byte, 2 * maxParameters * sizeof(uint64_t) + sizeof(HiddenArguments)>
          packed;
  std::array<const Argument *, maxParameters> arguments;
  // Each slot is written as 8 little-endian bytes; what spills over is overwritten by the next.
  static_assert(std::endian::native == std::endian::little);
  size_t next = 0;
  for (const LaunchDescriptor::Slot &slot : executable.descriptor.parameters) {
    const Argument &argument = *(arguments[next] = values[form.runtimeParameters[next]]);
    ++next;
    uint64_t bits = argument.bits;
    if (!slot.type.isPointer && slot.type.dtype >= DType::F32)
      bits = slot.type.dtype == DType::F64
                 ? std::bit_cast<uint64_t>(argument.toDouble())
                 : std::bit_cast<uint32_t>(static_cast<float>(argument.toDouble()));
    std::memcpy(packed.data() + slot.offset, &bits, sizeof bits);
  }
  std::byte *extent = packed.data() + executable.descriptor.extentsOffset();
  for (uint32_t buffer : executable.descriptor.extents)
    std::memcpy(std::exchange(extent, extent + sizeof(uint64_t)), &arguments[buffer]->bytes,
                sizeof(uint64_t));
  executable.launch({grid, packed.data(), arguments.data(), stream, form.checksAccesses});
}

} // namespace tile
