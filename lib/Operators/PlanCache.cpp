#include "PlanCache.h"

#include "Overlap.h"

#include <algorithm>

namespace tile {

PlanCache::PlanCache(const PointwiseFunction &function, Operands inputs,
                     std::span<const Tensor> outputs)
    : inputs(inputs) {
  // Negative marks tell the kinds apart, since a tensor starts with its rank.
  constexpr int64_t absent = -1, complex = -2, number = -3;
  key = {static_cast<int64_t>(function.serial), static_cast<int64_t>(inputs.size())};
  for (const Operand &input : inputs) {
    if (const Tensor *tensor = input.tensor()) {
      if (input.term() || !*tensor || isHostScalar(*tensor))
        return;
      describe(*tensor);
    } else if (const std::complex<double> *parts = input.complex()) {
      key.insert(key.end(), {complex, std::bit_cast<int64_t>(parts->real()),
                             std::bit_cast<int64_t>(parts->imag())});
    } else if (const Argument value = Argument::of(*input.constant()); value.isNumber()) {
      key.insert(key.end(),
                 {number, static_cast<int64_t>(value.kind), static_cast<int64_t>(value.bits)});
    } else {
      return;
    }
  }
  for (const Tensor &output : outputs)
    output ? describe(output) : key.push_back(absent);

  if (isRecording())
    return;
  thread_local std::vector<Entry> entries(64);
  const std::string_view bytes(reinterpret_cast<const char *>(key.data()),
                               key.size() * sizeof(key[0]));
  slot = &entries[std::hash<std::string_view>()(bytes) % 64];
}

void PlanCache::describe(const Tensor &tensor) {
  const size_t rank = tensor.rank();
  key.push_back(static_cast<int64_t>(rank << 16) | static_cast<int64_t>(tensor.dtype().part) << 8 |
                int64_t{tensor.dtype().isComplex} << 2 | int64_t{tensor.isFake()} << 1 |
                int64_t{tensor.isReadOnly()});
  key.push_back(std::bit_cast<int64_t>(&tensor.device().backend()));
  for (size_t axis = 0; axis < rank; ++axis) {
    key.push_back(tensor.shape()[axis]);
    key.push_back(tensor.strides()[axis]);
  }
  for (const Tensor *other : described)
    key.push_back(areApart(tensor, *other) ? INT64_MIN : distanceBetween(tensor, *other));
  described.push_back(&tensor);
}

const PlanCache::Entry *PlanCache::find() const {
  return slot && std::ranges::equal(slot->key, key) ? slot : nullptr;
}

void PlanCache::keep(const Plan &plan, std::span<const Tensor> outputs) const {
  if (!slot)
    return;
  // Should anything below fail, the entry stays empty.
  slot->key.clear();
  slot->plan = plan;
  slot->places.clear();
  for (const Plan::Address &address : plan.addresses) {
    size_t place = std::ranges::find(inputs, address.tensor, &Operand::tensor) - inputs.begin();
    slot->places.push_back(place + (place == inputs.size() ? address.tensor - outputs.data() : 0));
  }
  slot->outputs.resize(outputs.size());
  std::ranges::transform(outputs, slot->outputs.begin(), &Tensor::toFake);
  slot->key.assign(key.begin(), key.end());
}

Plan PlanCache::rebind(const Entry &entry, std::span<const Tensor> outputs) const {
  Plan plan = entry.plan;
  for (size_t i = 0; i < plan.addresses.size(); ++i) {
    const size_t place = entry.places[i];
    const Tensor &tensor =
        place < inputs.size() ? *inputs[place].tensor() : outputs[place - inputs.size()];
    plan.arguments[plan.addresses[i].argument].bits = std::bit_cast<uint64_t>(lowestOf(tensor));
  }
  return plan;
}

} // namespace tile
