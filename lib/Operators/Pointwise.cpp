#include "CallRecord.h"
#include "PlanCache.h"
#include "tile/Runtime/Backend.h"

#include <mutex>

namespace tile {
namespace {

/// The given outputs, with `make` called for the others.
template <typename Make>
std::vector<Tensor> completeOutputs(const Step &step, const std::vector<Tensor> &given, Make make) {
  std::vector<Tensor> outputs = given;
  outputs.resize(step.results.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    if (!outputs[i])
      outputs[i] = make(step.results[i], Dims(step.shape.begin(), step.shape.end()),
                        step.chooseStrides(given));
  return outputs;
}

std::vector<Tensor> makeFakes(const Step &step, const std::vector<Tensor> &given) {
  std::vector<Tensor> outputs =
      completeOutputs(step, given, [&](ElementType dtype, Dims shape, Dims strides) {
        return Tensor::fake(step.device, dtype, std::move(shape), std::move(strides));
      });
  for (Tensor &output : outputs)
    output = output.toFake();
  return outputs;
}

} // namespace

Pointwise::Pointwise(std::shared_ptr<const ScalarFunction> function, PointwiseSchema schema)
    : function(std::make_shared<PointwiseFunction>(std::move(function), std::move(schema))) {}

Pointwise Pointwise::withComplexElementwise() const {
  return Pointwise(std::make_shared<PointwiseFunction>(function->scalar, function->schema,
                                                       ComplexMode::Elementwise));
}

Pointwise Pointwise::withComplexCross(const Pointwise &cross) const {
  size_t parts = 0;
  for (size_t i = 0; i < parameterNames().size(); ++i)
    parts += function->isOperand(i) ? 2 : 1;
  if (cross.parameterNames().size() != parts)
    throw Error("the cross kernel of '" + name() + "' must take " + std::to_string(parts) +
                " inputs, but '" + cross.name() + "' takes " +
                std::to_string(cross.parameterNames().size()));
  return Pointwise(std::make_shared<PointwiseFunction>(function->scalar, function->schema,
                                                       ComplexMode::Cross, cross.function));
}

Pointwise Pointwise::withComplexFallback(const Pointwise &target) const {
  if (target.parameterNames().size() != parameterNames().size() ||
      target.outputCount() != outputCount())
    throw Error("the fallback target '" + target.name() +
                "' must have as many inputs and outputs as '" + name() + "'");
  return Pointwise(std::make_shared<PointwiseFunction>(function->scalar, function->schema,
                                                       ComplexMode::Fallback, target.function));
}

std::vector<Tensor> Pointwise::operator()(Operands inputs, const CallOptions &options) const {
  const PlanCache cache(*function, inputs, options.out);
  if (const PlanCache::Entry *known = cache.find()) {
    std::vector<Tensor> outputs = options.out;
    outputs.resize(known->outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
      if (const Tensor &like = known->outputs[i]; !outputs[i])
        outputs[i] = Tensor::empty(like.device(), like.dtype(), like.shape(), like.strides(),
                                   options.stream);
    cache.rebind(*known, outputs).launch(options.stream);
    return outputs;
  }

  const Step step(*function, inputs, options.out);
  const Fusion fusion(step, options.out);
  std::vector<Tensor> outputs =
      completeOutputs(step, options.out, [&](ElementType dtype, Dims shape, Dims strides) {
        return Tensor::empty(step.device, dtype, std::move(shape), std::move(strides),
                             options.stream);
      });
  if (outputs.front().size() == 0)
    return outputs;
  auto launch = [&](const Fusion &which) {
    try {
      const std::optional<Plan> plan = which.plan(outputs);
      if (!plan)
        return false;
      const size_t variants = plan->kernel->variantCount();
      plan->launch(options.stream);
      if (isRecording() && plan->kernel->variantCount() != variants)
        record(describeCall(fusion, outputs));
      cache.keep(*plan, outputs);
      return true;
    } catch (const BundleMiss &) {
      return false;
    }
  };
  if (!launch(fusion) && !launch(Fusion(step, options.out, Pattern::General)))
    throw BundleMiss("this call of '" + name() + "' on " + toString(step.device.backend().target()),
                     describeCall(fusion, outputs));
  return outputs;
}

std::vector<Tensor> Pointwise::shapes(Operands inputs, const CallOptions &options) const {
  return makeFakes(Step(*function, inputs, options.out), options.out);
}

std::vector<Term> Pointwise::lazy(Operands inputs) const {
  return PendingCall::make(function, inputs);
}

std::vector<Term> PendingCall::make(std::shared_ptr<const PointwiseFunction> called,
                                    Operands inputs) {
  const auto call = std::make_shared<const PendingCall>(std::move(called), inputs);
  std::vector<Term> terms;
  for (Tensor &fake : makeFakes(call->step, {}))
    terms.push_back({call, static_cast<unsigned>(terms.size()), std::move(fake)});
  return terms;
}

const std::string &Pointwise::name() const { return function->scalar->name; }
std::span<const std::string> Pointwise::parameterNames() const {
  return function->scalar->parameterNames;
}
size_t Pointwise::outputCount() const { return function->schema.outputs.size(); }

size_t Pointwise::variantCount() const {
  const std::shared_lock lock(function->mutex);
  size_t count = 0;
  for (const auto &[recipe, kernel] : function->kernels)
    count += kernel.variantCount();
  return count;
}

} // namespace tile
