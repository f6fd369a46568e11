#include "CallForm.h"

#include <algorithm>

namespace tile {

CallForm::CallForm(const BoundArguments &bound, std::span<const Argument> arguments,
                   std::optional<Device> requested)
    : device(&bound.device(requested)), requested(requested) {
  for (const Argument &argument : arguments) {
    slots.push_back({argument.bits, 0, argument.backend, argument.kind, argument.dtype,
                     !argument.name.empty() || !argument.text.empty()});
    texts.emplace_back(argument.name, argument.text);
  }
  for (size_t i = 0; i < bound.kernel.parameters.size(); ++i) {
    const size_t position =
        std::ranges::find(arguments, &bound[i], [](const Argument &one) { return &one; }) -
        arguments.begin();
    origins.push_back({position == arguments.size() ? &bound[i] : nullptr, position});
    const std::optional<ParameterType> type = bound.runtimeType(i);
    const std::string &name = bound.kernel.parameterNames[i];
    if (!type || position == arguments.size() || (!bound[i].name.empty() && isLaunchOption(name)))
      continue;

    Slot &slot = slots[position];
    slot.low = 0;
    slot.span = ~uint64_t{0};
    if (slot.kind != Argument::Kind::Int || isFloat(type->dtype))
      continue;
    const unsigned bits = bitsOf(type->dtype);
    if (!bound.kernel.parameters[i].type && bits == 64) {
      // All that 32 bits cannot hold.
      slot.low = uint64_t{1} << 31;
      slot.span -= uint64_t{1} << 32;
    } else {
      slot.low = isSigned(type->dtype) ? -(uint64_t{1} << (bits - 1)) : 0;
      slot.span >>= type->dtype == DType::U64 ? 1 : 64 - bits;
    }
  }
}

} // namespace tile
