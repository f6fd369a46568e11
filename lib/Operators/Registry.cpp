#include "Builtins.h"
#include "Step.h"
#include "tile/Operators/Operators.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace tile {
namespace {

struct Registry {
  static Registry &get() {
    static Registry registry;
    return registry;
  }

  Registry() {
    for (Operator::Definition &definition : defineBuiltinOperators())
      operators.try_emplace(std::string(definition.name), std::move(definition));
  }

  std::mutex mutex;
  std::map<std::string, Operator::Definition, std::less<>> operators;
};

/// Calls `function` with the defaults filled in, and `change` applied to each input if it is given.
template <typename Change = std::identity>
std::vector<Tensor> callWith(const Operator::Definition &definition,
                             const Operator::Function &function, Operands inputs,
                             const CallOptions &options, Change change = {}) {
  const size_t count = definition.parameters.size();
  if (inputs.size() == count && std::same_as<Change, std::identity>)
    return function(inputs, options);
  if (inputs.size() > count || inputs.size() + definition.defaults.size() < count)
    throw Error("'" + definition.name + "' takes " + std::to_string(count) +
                " input(s), but gets " + std::to_string(inputs.size()));
  std::vector<Operand> all;
  std::ranges::transform(inputs, std::back_inserter(all), change);
  all.insert(all.end(), definition.defaults.end() - (count - inputs.size()),
             definition.defaults.end());
  return function(all, options);
}

/// Tensors that share a storage on another device, copied to the CPU so that they still share one.
/// Overlap is then judged as it would be there, and what lies between elements is left alone.
class CpuCopies {
public:
  Tensor of(const Tensor &tensor) {
    if (!tensor || tensor.isFake() || tensor.device() == Device::cpu())
      return tensor;
    const Tensor whole = tensor.storage();
    auto [entry, isNew] = copies.try_emplace({whole.data(), whole.size(), toString(whole.dtype())});
    if (isNew) {
      entry->second = Tensor::empty(Device::cpu(), whole.dtype(), whole.shape());
      whole.read({entry->second.data(), whole.size() * whole.dtype().bytes()});
    }
    return entry->second.view(tensor.shape(), tensor.strides(), tensor.offset());
  }

private:
  std::map<std::tuple<std::byte *, int64_t, std::string>, Tensor> copies;
};

/// The same operand with each tensor in it, also those inside a term, replaced by `change` of it.
Operand mapTensors(const Operand &operand, const std::function<Tensor(const Tensor &)> &change) {
  std::map<const PendingCall *, std::vector<Term>> done;
  const std::function<Operand(const Operand &)> visit = [&](const Operand &one) -> Operand {
    const Term *term = one.term();
    if (!term)
      return one.tensor() ? change(*one.tensor()) : one;
    std::vector<Term> &terms = done[term->call.get()];
    if (terms.empty()) {
      std::vector<Operand> inputs;
      std::ranges::transform(term->call->operands, std::back_inserter(inputs), visit);
      terms = PendingCall::make(term->call->function, inputs);
    }
    return terms[term->output];
  };
  return visit(operand);
}

} // namespace

Operator Operator::define(const Definition &definition) {
  if (definition.name.empty() || !definition.shapes ||
      definition.defaults.size() > definition.parameters.size() ||
      (!definition.launcher && !definition.deviceTypes.empty()))
    throw Error("an operator needs a name, a shape function, a launcher for its device types, and "
                "a parameter for each default");
  for (const std::string &type : definition.deviceTypes)
    if (type != "cuda" && Device::named(type).type() != type)
      throw Error("'" + type + "' is no device type");
  Registry &registry = Registry::get();
  const std::scoped_lock lock(registry.mutex);
  const auto [entry, isNew] = registry.operators.try_emplace(definition.name, definition);
  if (!isNew)
    throw Error("there is already an operator named '" + entry->first + "'");
  return Operator(entry->second);
}

Operator Operator::find(std::string_view name) {
  Registry &registry = Registry::get();
  if (const std::scoped_lock lock(registry.mutex); registry.operators.contains(name))
    return Operator(registry.operators.find(name)->second);
  std::string known;
  for (const std::string &one : names())
    known += (known.empty() ? "" : ", ") + one;
  throw Error("there is no operator named '" + std::string(name) + "'; there are " + known);
}

std::vector<std::string> Operator::names() {
  Registry &registry = Registry::get();
  const std::scoped_lock lock(registry.mutex);
  std::vector<std::string> all;
  all.reserve(registry.operators.size());
  for (const auto &[name, definition] : registry.operators)
    all.push_back(name);
  return all;
}

Operator::Function Operator::throughCpu(Function function) {
  return [function = std::move(function)](Operands inputs, const CallOptions &options) {
    const Device device = findDevice("a fallback", inputs, options.out);
    CpuCopies copies;
    std::vector<Operand> moved;
    for (const Operand &input : inputs)
      moved.push_back(mapTensors(input, [&](const Tensor &tensor) { return copies.of(tensor); }));
    CallOptions onCpu;
    for (const Tensor &output : options.out) {
      if (output && output.isReadOnly())
        throw Error("an output is read-only");
      onCpu.out.push_back(copies.of(output));
    }

    std::vector<Tensor> outputs = function(moved, onCpu);
    for (size_t i = 0; i < outputs.size() && device != Device::cpu(); ++i) {
      const Tensor &result = outputs[i];
      const Tensor target = i < options.out.size() && options.out[i]
                                ? options.out[i]
                                : Tensor::empty(device, result.dtype(), result.shape(),
                                                result.strides(), options.stream);
      std::vector<std::byte> elements(result.size() * result.dtype().bytes());
      result.read(elements);
      target.write(elements);
      outputs[i] = target;
    }
    return outputs;
  };
}

std::vector<Tensor> Operator::operator()(Operands inputs, const CallOptions &options) const {
  const Device device = findDevice(impl->name, inputs, options.out);
  const bool isLaunched =
      std::ranges::find(impl->deviceTypes, device.type()) != impl->deviceTypes.end();
  const Function &function = isLaunched ? impl->launcher : impl->fallback;
  if (!function)
    throw Error("'" + impl->name + "' has no launcher for " + device.description() +
                ", and no fallback");
  if (impl->fuses || std::ranges::none_of(inputs, &Operand::term))
    return callWith(*impl, function, inputs, options);
  return callWith(*impl, function, inputs, options, [&](const Operand &input) {
    return input.term() ? evaluate(input, {.stream = options.stream}) : input;
  });
}

std::vector<Tensor> Operator::shapes(Operands inputs, const CallOptions &options) const {
  findDevice(impl->name, inputs, options.out);
  CallOptions fakes = options;
  for (Tensor &output : fakes.out)
    output = output ? output.toFake() : output;
  return callWith(*impl, impl->shapes, inputs, fakes, [](const Operand &input) {
    return input.tensor() ? input.tensor()->toFake() : input;
  });
}

} // namespace tile
