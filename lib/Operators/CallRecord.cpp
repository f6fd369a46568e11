#include "CallRecord.h"

#include "Overlap.h"

#include <algorithm>

namespace tile {
namespace {

FunctionChain describeChain(const PointwiseFunction *function) {
  FunctionChain chain;
  for (; function; function = function->complexTarget.get()) {
    const ScalarFunction &scalar = *function->scalar;
    chain.push_back({scalar.origin, scalar.name, scalar.parameterNames, scalar.isConstexpr,
                     function->schema, function->complexMode});
  }
  return chain;
}

Tensor makeUp(const ManifestLine::View &view, size_t number, bool isCpu) {
  const std::optional<ElementType> type = parseElementType(view.type);
  if (!type)
    throw Error("'" + view.type + "' is no element type");
  // Planning reads these, and only these.
  if (view.shape.empty() && (view.isOnHost || isCpu)) {
    const Tensor scalar = Tensor::empty(Device::cpu(), *type, {});
    scalar.write(std::vector<std::byte>(type->bytes()));
    return scalar;
  }
  return Tensor::borrow(isCpu ? Device::cpu() : Device::sim(), *type,
                        std::bit_cast<void *>(((number + 1) << 48) + view.misalignment), view.shape,
                        view.strides);
}

template <typename T> const T &pick(const std::vector<T> &list, size_t index) {
  if (index >= list.size())
    throw Error("there is no tensor, call or output number " + std::to_string(index));
  return list[index];
}

} // namespace

FunctionChain describeFunction(const Pointwise &function) {
  return describeChain(&function.definition());
}

Pointwise restoreFunction(
    std::span<const FunctionRecord> chain,
    const std::function<std::shared_ptr<const ScalarFunction>(const FunctionRecord &)> &find) {
  constexpr size_t maxChain = 64;
  if (chain.empty() || chain.size() > maxChain)
    throw Error("the record of a pointwise function is incomplete");
  Pointwise real(find(chain.front()), chain.front().schema);
  switch (chain.front().complexMode) {
  case ComplexMode::None:
    return real;
  case ComplexMode::Elementwise:
    return real.withComplexElementwise();
  case ComplexMode::Cross:
    return real.withComplexCross(restoreFunction(chain.subspan(1), find));
  default:
    return real.withComplexFallback(restoreFunction(chain.subspan(1), find));
  }
}

ManifestLine describeCall(const Fusion &fusion, std::span<const Tensor> outputs) {
  ManifestLine line;
  std::vector<const Tensor *> seen;
  auto numberOf = [&](const Tensor &tensor) {
    const size_t number = std::ranges::find_if(seen,
                                               [&](const Tensor *other) {
                                                 return other->dtype() == tensor.dtype() &&
                                                        other->shape() == tensor.shape() &&
                                                        isSameView(*other, tensor);
                                               }) -
                          seen.begin();
    if (number == seen.size()) {
      seen.push_back(&tensor);
      line.tensors.push_back(
          {toString(tensor.dtype()), tensor.shape(), tensor.strides(),
           static_cast<unsigned>(std::bit_cast<uintptr_t>(tensor.data()) % 16),
           isHostScalar(tensor) && fusion.steps.back()->device != Device::cpu()});
    }
    return number;
  };
  for (const Step *step : fusion.steps) {
    ManifestLine::Call call{describeChain(&step->function)};
    // A built-in function is known by its name.
    if (call.function.front().origin.file == builtinFile)
      call.function = {{call.function.front().origin, call.function.front().name}};
    for (const Operand &operand : step->operands) {
      ManifestLine::Input &input = call.inputs.emplace_back();
      if (const Term *term = operand.term())
        input = {.call = std::ranges::find(fusion.steps, &term->call->step) - fusion.steps.begin(),
                 .output = term->output};
      else if (operand.tensor())
        input.tensor = numberOf(*operand.tensor());
      else
        input = {.value = operand.constant() ? *operand.constant() : Constant(),
                 .isComplex = operand.complex() != nullptr};
    }
    line.calls.push_back(std::move(call));
  }
  std::ranges::transform(outputs, std::back_inserter(line.outputs), numberOf);
  return line;
}

void replanCall(const ManifestLine &line, bool isCpu,
                const std::function<Pointwise(const FunctionChain &)> &open,
                const std::function<void(const Plan &)> &use) {
  std::vector<Tensor> tensors, outputs;
  for (const ManifestLine::View &view : line.tensors)
    tensors.push_back(makeUp(view, tensors.size(), isCpu));
  for (size_t number : line.outputs)
    outputs.push_back(pick(tensors, number));

  std::vector<std::vector<Term>> results;
  for (const ManifestLine::Call &call : line.calls) {
    std::vector<Operand> operands;
    operands.reserve(call.inputs.size());
    for (const ManifestLine::Input &input : call.inputs)
      operands.push_back(input.tensor      ? Operand(pick(tensors, *input.tensor))
                         : input.call      ? Operand(pick(pick(results, *input.call), input.output))
                         : input.isComplex ? Operand(std::complex<double>())
                                           : Operand(input.value));
    results.push_back(open(call.function).lazy(operands));
  }

  const PendingCall &last = *results.back().front().call;
  const Step root(*last.function, last.operands, outputs);
  if (outputs.size() != root.results.size() || outputs.front().size() == 0)
    throw Error("the call needs all of its outputs, and they must not be empty");
  for (Pattern pattern : {Pattern::Own, Pattern::General})
    if (const std::optional<Plan> plan = Fusion(root, outputs, pattern).plan(outputs))
      use(*plan);
}

} // namespace tile
