// All of a call that decides how its arguments bind and what types they have. A kernel is called in
// few forms, so a launch compares its arguments with a known one instead of binding them again.
#pragma once

#include "BoundArguments.h"

namespace tile {

class CallForm {
public:
  CallForm(const BoundArguments &bound, std::span<const Argument> arguments,
           std::optional<Device> requested);

  bool matches(std::span<const Argument> arguments, std::optional<Device> requestedNow) const {
    if (arguments.size() != slots.size() || requestedNow != requested)
      return false;
    const Slot *slot = slots.data();
    for (const Argument &argument : arguments) {
      if (argument.bits - slot->low > slot->span || argument.kind != slot->kind ||
          argument.dtype != slot->dtype || argument.backend != slot->backend)
        return false;
      if ((slot->hasText || (argument.name.size() | argument.text.size()) != 0) &&
          (argument.name != texts[slot - slots.data()].first ||
           argument.text != texts[slot - slots.data()].second))
        return false;
      ++slot;
    }
    return true;
  }

  /// Fills in the argument of each parameter.
  void bind(std::span<const Argument> arguments, const Argument **values) const {
    for (const Origin &origin : origins)
      *values++ = origin.defaultValue ? origin.defaultValue : &arguments[origin.position];
  }

  Backend *const device;

private:
  struct Slot {
    /// The values that keep its type, or the one value of a constant. The range may wrap.
    uint64_t low, span;
    const Backend *backend;
    Argument::Kind kind;
    DType dtype;
    bool hasText;
  };
  struct Origin {
    const Argument *defaultValue;
    size_t position;
  };

  const std::optional<Device> requested;
  std::vector<Slot> slots;
  /// Each argument's name and text.
  std::vector<std::pair<std::string, std::string>> texts;
  std::vector<Origin> origins;
};

} // namespace tile
