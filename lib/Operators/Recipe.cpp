// The recipe names a kernel. It holds what the code depends on: the functions, the types, and which
// coefficients are 0 or 1 or aligned. Every extent, stride and number is a parameter, so a new
// shape of the same pattern finds the same kernel.
#include "Recipe.h"

#include "Overlap.h"
#include "RecipeWriter.h"
#include "Tiling.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace tile {
namespace {

bool isSameTensor(const Tensor &a, const Tensor &b) {
  return a.dtype() == b.dtype() && isSameView(a, b);
}

template <typename Range, typename Test> size_t findIndex(const Range &range, Test test) {
  return std::ranges::find_if(range, test) - range.begin();
}

PointwiseSchema::Limits combineLimits(std::span<const Step *const> steps) {
  using Limits = PointwiseSchema::Limits;
  Limits all;
  for (const Step *step : steps)
    for (int64_t Limits::*limit : {&Limits::tileSize, &Limits::programs, &Limits::warps})
      if (const int64_t own = step->function.schema.limits.*limit; own)
        all.*limit = all.*limit ? std::min(all.*limit, own) : own;
  return all;
}

class Recipe : RecipeWriter {
public:
  Recipe(const Fusion &fusion, std::span<const Tensor> outputs)
      : fusion(fusion), root(*fusion.steps.back()), tensors(listTensors(outputs)),
        limits(combineLimits({fusion.steps.data(), fusion.steps.size()})),
        tiling({tensors.data(), tensors.size()}, fusion.loaded.size(),
               {root.shape.data(), root.shape.size()}, root.device, limits.tileSize, isGeneral()),
        isWide(isGeneral() || needsWideIndex()) {
    int64_t tiles = 1;
    for (const Tiling::Axis &axis : tiling.axes)
      tiles *= axis.countTiles();
    programs = std::min({tiles, limits.programs ? limits.programs : tiles, int64_t{INT32_MAX}});

    item(isWide ? DType::I64 : DType::I32);
    programs < tiles || isGeneral() ? index(tiles) : item(Word::None);
    tuple([&] { std::ranges::for_each(tiling.axes, [&](const auto &axis) { writeAxis(axis); }); });
    tuple([&] {
      for (size_t i = 0; i < fusion.loaded.size(); ++i)
        writeTensor(i);
    });
    tuple([&] {
      for (const Step *step : fusion.steps)
        writeStep(*step);
    });
    tuple([&] {
      for (size_t i = fusion.loaded.size(); i < tensors.size(); ++i) {
        // In place, one pointer shows the compiler that each element stays with its thread.
        const size_t input = findLoaded(*tensors[i]);
        input < fusion.loaded.size() ? item(static_cast<int64_t>(input)) : writeTensor(i);
      }
    });
  }

  std::optional<Plan> finish() {
    if (isGeneral() &&
        (tiling.dimensions.size() > Tiling::generalRank || arguments.size() > maxParameters))
      return std::nullopt;
    const Kernel &kernel = findKernel();
    // By itself, the compiler gives none of these tiles more than 8 warps.
    const int64_t most = limits.warps ? limits.warps : 32, warps = tiling.warps ? tiling.warps : 8;
    if (tiling.warps || most < warps)
      arguments.push_back(arg("num_warps") = std::bit_floor<uint64_t>(std::min(most, warps)));
    return Plan{&kernel, root.device, programs, std::move(arguments), std::move(addresses)};
  }

private:
  bool isGeneral() const { return fusion.pattern == Pattern::General; }

  Small<const Tensor *> listTensors(std::span<const Tensor> outputs) const {
    Small<const Tensor *> all = fusion.loaded;
    for (const Tensor &output : outputs)
      all.push_back(&output);
    return all;
  }

  size_t findLoaded(const Tensor &tensor) const {
    return findIndex(fusion.loaded, [&](const Tensor *one) {
      return isGeneral() ? one == &tensor : isSameTensor(*one, tensor);
    });
  }

  /// Offsets need not fit: the compiler widens those of a large buffer.
  bool needsWideIndex() const {
    int64_t padded = 1;
    for (const Tiling::Axis &axis : tiling.axes)
      padded *= axis.extent + axis.length;
    return padded > INT32_MAX || std::ranges::any_of(tensors, [](const Tensor *tensor) {
             // No coefficient exceeds twice this.
             return tensor->reach().second - tensor->reach().first > INT32_MAX / 2;
           });
  }

  /// For `x` below 2^31, `x / divisor` is `(2 * x * multiplier) >> (32 + shift)`; so too for 2^63.
  void writeDivisor(int64_t divisor) {
    const int shift = std::bit_width(static_cast<uint64_t>(divisor - 1));
    if (isWide)
      index(static_cast<int64_t>(((__uint128_t{1} << (63 + shift)) - 1) / divisor + 1));
    else
      index(static_cast<int32_t>(((uint64_t{1} << (31 + shift)) - 1) / divisor + 1));
    index(shift);
  }

  void writeAxis(const Tiling::Axis &axis) {
    tuple([&] {
      item(axis.length);
      item(axis.block);
      item(axis.run);
      index(axis.extent, axis.run);
      tuple([&] {
        int64_t faster = 1;
        for (size_t i = 0; i + 1 < axis.dimensions.size(); ++i) {
          faster *= tiling.dimensions[axis.dimensions[i]].extent;
          tuple([&] { writeDivisor(faster / axis.run); });
        }
      });
      tuple([&] {
        if (tiling.axes.size() == 1)
          return;
        index(axis.countTiles());
        tuple([&] { writeDivisor(axis.programStep); });
        tuple([&] { writeDivisor(axis.countTiles()); });
      });
    });
  }

  /// The elements, of 16 bytes or 8, that all of a tensor's runs are aligned to; or 1. Nothing if
  /// they are both short and misaligned: shown to the compiler, they would narrow the accesses of
  /// all tensors, and the cache serves them well as they are.
  std::optional<int64_t> findUnit(size_t tensor) const {
    int64_t all = tiling.starts[tensor];
    const Tiling::Axis *along = nullptr;
    for (const Tiling::Axis &axis : tiling.axes)
      for (size_t i = 0; i < axis.dimensions.size(); ++i) {
        const int64_t coefficient = tiling.coefficient(axis, i, tensor);
        const bool isRun = i == 0 && coefficient == 1;
        along = isRun && !along ? &axis : along;
        all |= isRun && along == &axis ? 0 : coefficient;
      }
    if (!along || root.device == Device::cpu())
      return 1;
    const auto full = static_cast<int64_t>(16 / tensors[tensor]->dtype().bytes());
    for (int64_t unit : {full, full / 2})
      if (unit > 0 && (all & (unit - 1)) == 0)
        return unit;
    return along->isShort() && along != &tiling.axes.front() ? std::nullopt : std::optional(1);
  }

  void writeTensor(size_t number) {
    const Tensor &tensor = *tensors[number];
    const ElementType type = tensor.dtype();
    const DType moved = type == complex32 ? DType::U32 : type == complex64 ? DType::U64 : type.part;
    const auto [low, high] = tensor.reach();
    const std::optional<int64_t> runs = isGeneral() ? std::nullopt : findUnit(number);
    const int64_t unit = runs.value_or(1);
    addresses.push_back({arguments.size(), &tensor});
    tuple([&, low = low, high = high] {
      parameter(Buffer::borrow(root.device, moved, lowestOf(tensor),
                               (high - low) * (type == complex128 ? 2 : 1)),
                Value);
      item(type.part);
      item(int64_t{type.isComplex});
      tiling.starts[number] || isGeneral() ? index(tiling.starts[number], unit) : item(0);
      tuple([&] {
        for (const Tiling::Axis &axis : tiling.axes)
          tuple([&] {
            for (size_t i = 0; i < axis.dimensions.size(); ++i) {
              const int64_t coefficient = tiling.coefficient(axis, i, number);
              (coefficient == 0 && !isGeneral()) || (i == 0 && coefficient == 1 && runs)
                  ? item(coefficient)
                  : index(coefficient, unit);
            }
          });
      });
    });
  }

  /// The number of a step's first result among the kernel's values.
  int64_t findResults(const Step &step) const {
    size_t first = fusion.loaded.size();
    for (size_t i = 0; fusion.steps[i] != &step; ++i)
      first += fusion.steps[i]->results.size();
    return static_cast<int64_t>(first);
  }

  void writeHostScalar(const Tensor &tensor) {
    const DType part = tensor.dtype().part;
    for (size_t at = 0; at < tensor.dtype().bytes(); at += sizeOf(part)) {
      int64_t bits = 0;
      std::memcpy(&bits, tensor.data() + at, sizeOf(part));
      item(Word::FromBits);
      tuple([&] {
        parameter(bits, Bits);
        item(part);
      });
    }
  }

  void writeNumber(const Step &step, size_t input) {
    const Operand &operand = step.operands[input];
    if (const std::complex<double> *complex = operand.complex()) {
      parameter(complex->real(), Value);
      return parameter(complex->imag(), Value);
    }
    Argument number = Argument::of(*operand.constant());
    const PointwiseSchema::Number declared = step.function.schema.dtypes[input];
    if (declared == PointwiseSchema::Number::Float)
      number = number.toDouble();
    else if (declared == PointwiseSchema::Number::Int && number.kind == Argument::Kind::Bool)
      number.kind = Argument::Kind::Int;
    parameter(number, step.function.scalar->isConstexpr[input] ? Constexpr : Value);
  }

  void writeInput(const Step &step, size_t i) {
    const Operand &operand = step.operands[i];
    const Tensor *tensor = operand.tensor();
    const bool isNumber = !tensor || isHostScalar(*tensor);
    if (const Term *term = operand.term())
      item(findResults(term->call->step) + term->output);
    else if (isNumber)
      tuple([&] { tensor ? writeHostScalar(*tensor) : writeNumber(step, i); });
    else
      item(static_cast<int64_t>(findLoaded(*tensor)));
    const Step::Input &input = step.inputs[i];
    input.dtype ? item(*input.dtype) : item(Word::None);
    item(!input.widens ? 0 : isNumber ? 2 : 1);
    item(int64_t{input.isOperand});
  }

  void writeStep(const Step &step) {
    tuple([&] {
      item(Word::Function);
      item(step.mode == ComplexMode::None          ? Word::Real
           : step.mode == ComplexMode::Elementwise ? Word::Elementwise
                                                   : Word::Cross);
      tuple([&] {
        for (size_t i = 0; i < step.operands.size(); ++i)
          tuple([&] { writeInput(step, i); });
      });
      tuple([&] {
        for (ElementType result : step.results)
          tuple([&] {
            item(result.part);
            item(result.isComplex ? 2 : 1);
          });
      });
    });
  }

  const Kernel &findKernel() {
    const PointwiseFunction *keeper = &root.function;
    for (const Step *step : fusion.steps) {
      identify(step->function.serial);
      keeper = step->function.serial > keeper->serial ? &step->function : keeper;
    }
    {
      const std::shared_lock lock(keeper->mutex);
      if (const auto found = keeper->kernels.find(key()); found != keeper->kernels.end())
        return found->second;
    }

    std::vector<const ScalarFunction *> functions;
    for (const Step *step : fusion.steps)
      functions.push_back(step->applied);
    const ScalarFunction *maker = root.function.scalar.get();
    for (const ScalarFunction *function : functions)
      maker = function->supply > maker->supply ? function : maker;
    for (const ScalarFunction *function : functions)
      if (function->supply != maker->supply && function->origin.file != builtinFile)
        throw Error("'" + function->name + "' is from source, so it cannot be fused with '" +
                    maker->name + "' from a bundle");
    const Kernel kernel(maker->makeKernel(spell(), functions, declare(isWide)));
    const std::scoped_lock lock(keeper->mutex);
    return keeper->kernels.try_emplace(std::string(key()), kernel).first->second;
  }

  const Fusion &fusion;
  const Step &root;
  /// The loaded ones, then the outputs.
  const Small<const Tensor *> tensors;
  const PointwiseSchema::Limits limits;
  const Tiling tiling;
  const bool isWide;
  int64_t programs = 0;
  Small<Plan::Address> addresses;
};

} // namespace

std::string nameRecipe(std::string_view recipe, std::span<const ScalarFunction *const> functions) {
  std::string text;
  for (const ScalarFunction *function : functions)
    text += toString(Constant(function->origin.file)) + ":" + function->name + " ";
  return text.append(recipe);
}

Fusion::Fusion(const Step &root, std::span<const Tensor> outputs, Pattern pattern)
    : pattern(pattern) {
  const std::string &name = root.function.scalar->name;
  auto describe = [](const Tensor &tensor) {
    return "shape " + formatDims(tensor.shape()) + " and strides " + formatDims(tensor.strides());
  };
  for (const Tensor &output : outputs) {
    if (!output)
      continue;
    if (output.isFake() || output.isReadOnly())
      throw Error("an output of '" + name + "' is " + (output.isFake() ? "fake" : "read-only"));
    if (overlapsItself(output))
      throw Error("an output of '" + name + "' overlaps itself: it has " + describe(output));
    for (const Tensor &other : outputs.first(&output - outputs.data()))
      if (other && overlap(output, other))
        throw Error("two outputs of '" + name + "' overlap: one has " + describe(other) +
                    ", and the other " + describe(output));
  }
  visit(root);
  for (const Step *step : steps)
    for (const Operand &operand : step->operands) {
      const Tensor *input = operand.term() ? nullptr : operand.tensor();
      if (!input)
        continue;
      if (input->isFake())
        throw Error("an input of '" + name + "' is fake");
      for (const Tensor &output : outputs)
        if (output && !isSameView(output, *input) && overlap(output, *input))
          throw Error("an output of '" + name + "' with " + describe(output) +
                      " partly overlaps an input with " + describe(*input));
      if (!isHostScalar(*input) && std::ranges::none_of(loaded, [&](const Tensor *one) {
            return pattern == Pattern::Own && isSameTensor(*one, *input);
          }))
        loaded.push_back(input);
    }
}

void Fusion::visit(const Step &step) {
  if (std::ranges::count(steps, &step))
    return;
  for (const Operand &operand : step.operands)
    if (operand.term())
      visit(operand.term()->call->step);
  steps.push_back(&step);
  constexpr size_t maxValues = 4096;
  values += step.results.size();
  if (values > maxValues)
    throw Error("an expression has more than the limit of " + std::to_string(maxValues) +
                " results; evaluate a part of it first");
}

std::optional<Plan> Fusion::plan(std::span<const Tensor> outputs) const {
  return Recipe(*this, outputs).finish();
}

} // namespace tile
