#include "Step.h"

#include "Promotion.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tile {
namespace {

using Number = PointwiseSchema::Number;

std::atomic<uint64_t> functionCount = 0;

bool isComplex(const Operand &operand) {
  return operand.tensor() ? operand.tensor()->dtype().isComplex : operand.complex() != nullptr;
}

/// The type of a number that `dtypes` declares.
DType toDType(Number kind) {
  return kind == Number::Bool ? DType::Bool : kind == Number::Int ? DType::I64 : DType::F64;
}

} // namespace

PointwiseFunction::PointwiseFunction(std::shared_ptr<const ScalarFunction> function,
                                     PointwiseSchema given, ComplexMode complexMode,
                                     std::shared_ptr<const PointwiseFunction> complexTarget)
    : scalar(std::move(function)), schema(std::move(given)), complexMode(complexMode),
      complexTarget(std::move(complexTarget)), serial(++functionCount) {
  const size_t count = scalar->parameterNames.size();
  auto refusal = [&](const std::string &why) {
    return Error("'" + scalar->name + "' has " + std::to_string(count) + " parameter(s), but " +
                 why);
  };
  for (auto [list, size] :
       {std::pair("is_tensor", schema.isTensor.size()), std::pair("dtypes", schema.dtypes.size())})
    if (size != 0 && size != count)
      throw refusal(std::string(list) + " has " + std::to_string(size) + " entries");
  schema.dtypes.resize(count, Number::Any);
  for (size_t i = schema.isTensor.size(); i < count; ++i)
    schema.isTensor.emplace_back(schema.dtypes[i] == Number::Any);

  if (schema.outputs.empty())
    throw Error("'" + scalar->name + "' needs a promotion method for each output");
  for (const PointwiseSchema::Output &output : schema.outputs)
    if (output.operands.empty() || std::ranges::max(output.operands) >= count)
      throw refusal("a promotion names " +
                    (output.operands.empty()
                         ? "none"
                         : "number " + std::to_string(std::ranges::max(output.operands))));
  if (std::min({schema.limits.tileSize, schema.limits.programs, schema.limits.warps}) < 0)
    throw Error("a limit of '" + scalar->name + "' is negative");
}

bool PointwiseFunction::isOperand(size_t input) const {
  return std::ranges::any_of(schema.outputs, [&](const PointwiseSchema::Output &output) {
    return std::ranges::count(output.operands, input) > 0;
  });
}

Device findDevice(const std::string &callee, Operands inputs, std::span<const Tensor> outputs) {
  std::optional<Device> found;
  auto meet = [&](const Tensor &tensor) {
    if (found && *found != tensor.device())
      throw Error("the tensors of '" + callee + "' are on different devices: " +
                  found->description() + " and " + tensor.device().description());
    found = tensor.device();
  };
  for (const Operand &input : inputs) {
    const Tensor *tensor = input.tensor();
    if (tensor && !*tensor)
      throw Error("an input of '" + callee + "' holds no tensor");
    if (tensor && !isHostScalar(*tensor))
      meet(*tensor);
  }
  for (const Tensor &output : outputs)
    if (output)
      meet(output);
  return found.value_or(Device::cpu());
}

Step::Step(const PointwiseFunction &function, Operands operands, std::span<const Tensor> outputs)
    : function(function), operands(operands),
      device(findDevice(function.scalar->name, operands, outputs)) {
  checkKinds();
  broadcast();
  promote(chooseMode());
  checkOutputs(outputs);
}

void Step::checkKinds() const {
  const PointwiseSchema &schema = function.schema;
  if (operands.size() != schema.isTensor.size())
    throw Error("'" + function.scalar->name + "' takes " + std::to_string(schema.isTensor.size()) +
                " input(s), but gets " + std::to_string(operands.size()));
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool isTensor = operands[i].tensor() != nullptr;
    if (schema.isTensor[i] == !isTensor || (isTensor && function.scalar->isConstexpr[i]))
      refuse(i, isTensor ? "must not be a tensor" : "must be a tensor");
    if (isTensor)
      continue;
    const std::optional<ElementType> number = typeOfNumber(operands[i]);
    if (!number && (function.isOperand(i) || !schema.isTensor[i].has_value()))
      refuse(i, "must be a number or a tensor, but is " + toString(*operands[i].constant()));
    if (schema.dtypes[i] != Number::Any &&
        (!number || !canCast(number->part, toDType(schema.dtypes[i]))))
      refuse(i, "is declared as " +
                    std::string(schema.dtypes[i] == Number::Bool  ? "bool"
                                : schema.dtypes[i] == Number::Int ? "int"
                                                                  : "float") +
                    ", so it cannot be " +
                    (operands[i].constant() ? toString(*operands[i].constant()) : "complex"));
  }
}

void Step::broadcast() {
  for (const Operand &operand : operands) {
    const Tensor *tensor = operand.tensor();
    if (!tensor)
      continue;
    const Dims &own = tensor->shape();
    const size_t shared = std::min(own.size(), shape.size());
    auto fits = [](int64_t a, int64_t b) { return a == b || a == 1 || b == 1; };
    if (!std::equal(own.rbegin(), own.rbegin() + shared, shape.rbegin(), fits))
      throw Error("the shapes " + formatDims({shape.data(), shape.size()}) + " and " +
                  formatDims(own) + " of '" + function.scalar->name + "' do not broadcast");
    shape.insert(shape.begin(), own.size() - shared, 1);
    std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(),
                   [](int64_t a, int64_t b) { return a == 1 ? b : a; });
  }
}

/// Returns the function whose promotions count.
const PointwiseFunction &Step::chooseMode() {
  const PointwiseFunction *typed = &function;
  applied = function.scalar.get();
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!isComplex(operands[i]))
      continue;
    while (typed->complexMode == ComplexMode::Fallback)
      typed = typed->complexTarget.get();
    mode = typed->complexMode;
    if (mode == ComplexMode::None)
      refuse(i, "is complex, and the function is not registered for complex numbers");
    if (!typed->isOperand(i))
      refuse(i, "is complex, but only the inputs that a promotion names are split into parts");
    applied = (mode == ComplexMode::Cross ? *typed->complexTarget : *typed).scalar.get();
  }
  return *typed;
}

void Step::promote(const PointwiseFunction &typed) {
  inputs.resize(operands.size());
  Small<bool> isDisputed(operands.size(), false);
  for (const PointwiseSchema::Output &output : typed.schema.outputs) {
    CommonType common;
    for (unsigned i : output.operands)
      common.add(operands[i]);
    const Promoted promoted = applyPromotion(output.method, common.get());
    if (mode == ComplexMode::Elementwise && !promoted.result.isComplex)
      throw Error("'" + function.scalar->name +
                  "' is applied to each part of a complex number, so its results must be complex");
    results.push_back(promoted.result);
    for (unsigned i : output.operands) {
      isDisputed[i] |= inputs[i].isOperand && inputs[i].dtype != promoted.operands.part;
      inputs[i] = {promoted.operands.part, true,
                   inputs[i].widens || output.method != Promotion::NoOpMath};
    }
  }

  for (size_t i = 0; i < operands.size(); ++i) {
    Input &input = inputs[i];
    if (const Tensor *tensor = operands[i].tensor()) {
      if (!input.isOperand || isDisputed[i])
        input.dtype = tensor->dtype().part;
    } else if (typed.schema.isTensor[i] == false &&
               (!input.isOperand || mode == ComplexMode::None)) {
      input.dtype.reset();
    }
  }
}

void Step::checkOutputs(std::span<const Tensor> outputs) const {
  const std::string &name = function.scalar->name;
  if (outputs.size() > results.size())
    throw Error("'" + name + "' has " + std::to_string(results.size()) + " output(s), but gets " +
                std::to_string(outputs.size()));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor &output = outputs[i];
    if (output && !std::ranges::equal(output.shape(), shape))
      throw Error("an output of '" + name + "' has shape " + formatDims(output.shape()) +
                  ", but the result has shape " + formatDims({shape.data(), shape.size()}));
    if (output && !canCast(results[i], output.dtype()))
      throw Error("an output of '" + name + "' holds " + toString(output.dtype()) +
                  ", which cannot take a result of " + toString(results[i]));
  }
}

/// As in PyTorch, the first tensor that tells two axes apart orders them.
Dims Step::chooseStrides(std::span<const Tensor> outputs) const {
  Small<const Tensor *> tensors;
  for (const Tensor &output : outputs)
    if (output)
      tensors.push_back(&output);
  for (const Operand &operand : operands)
    if (operand.tensor())
      tensors.push_back(operand.tensor());
  const size_t rank = shape.size();
  auto compare = [&](size_t first, size_t second) {
    for (const Tensor *tensor : tensors) {
      const int64_t a = std::abs(strideOf(*tensor, first, rank)),
                    b = std::abs(strideOf(*tensor, second, rank));
      if (a != 0 && b != 0 && (a != b || shape[first] > shape[second]))
        return a < b ? -1 : 1;
    }
    return 0;
  };

  // An insertion sort that passes over the pairs that nothing orders.
  Small<size_t> fastestFirst(rank);
  std::iota(fastestFirst.rbegin(), fastestFirst.rend(), 0);
  for (size_t next = 1; next < rank; ++next)
    for (size_t moving = next, other = next; other-- > 0;) {
      const int order = compare(fastestFirst[other], fastestFirst[moving]);
      if (order < 0)
        break;
      if (order > 0)
        std::swap(fastestFirst[other], fastestFirst[std::exchange(moving, other)]);
    }

  // A shape that is too large wraps here, and is refused when the tensor is made.
  Dims strides(rank);
  uint64_t stride = 1;
  for (size_t axis : fastestFirst)
    strides[axis] =
        static_cast<int64_t>(std::exchange(stride, stride * std::max<int64_t>(shape[axis], 1)));
  return strides;
}

void Step::refuse(size_t input, const std::string &why) const {
  throw Error("input '" + function.scalar->parameterNames[input] + "' of '" +
              function.scalar->name + "' " + why);
}

PendingCall::PendingCall(std::shared_ptr<const PointwiseFunction> called, Operands inputs)
    : function(std::move(called)), operands(inputs.begin(), inputs.end()),
      step(*function, operands, {}) {
  constexpr unsigned maxDepth = 256;
  for (const Operand &operand : operands)
    if (operand.term())
      depth = std::max(depth, operand.term()->call->depth + 1);
  if (depth > maxDepth)
    throw Error("an expression nests deeper than the limit of " + std::to_string(maxDepth) +
                " calls; evaluate a part of it first");
}

} // namespace tile
