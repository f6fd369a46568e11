// `Module`, where there is source.
#include "Compilation.h"
#include "Module/ModuleSource.h"
#include "SourceKernel.h"
#include "tile/Runtime/Stack.h"

namespace tile {
namespace {

CompileRequest::Parameter bind(const KernelSource &kernel, size_t index,
                               const CompileRequest &request) {
  const Parameter &parameter = kernel.parameters[index];
  const std::string &name = kernel.parameterNames[index];
  auto refusal = [&](const std::string &why) {
    return Error("argument '" + name + "' of kernel '" + kernel.name + "' " + why);
  };
  const auto given = request.parameters.find(name);
  if (given == request.parameters.end()) {
    if (parameter.defaultValue)
      return {*parameter.defaultValue};
    if (parameter.type)
      return {*parameter.type};
    throw refusal(parameter.isConstexpr ? "is a constexpr and needs a value"
                                        : "needs a type or a value");
  }

  const auto *type = std::get_if<ParameterType>(&given->second.binding);
  if (type && parameter.isConstexpr)
    throw refusal("is a constexpr, so it needs a value and not a type");
  if (type && parameter.type && *type != *parameter.type)
    throw refusal("has type " + toString(*parameter.type) + ", so it cannot be " + toString(*type));
  const unsigned multiple = given->second.facts.multipleOf;
  if (!llvm::isPowerOf2_32(multiple) || multiple > 1U << 30 ||
      (multiple > 1 && type && !type->isPointer && isFloat(type->dtype)))
    throw refusal("cannot be promised to be a multiple of " + std::to_string(multiple) +
                  "; that takes a pointer or an integer, and a power of two");
  if (given->second.facts.isOne && (!type || type->isPointer || isFloat(type->dtype)))
    throw refusal("cannot be promised to be 1; that takes an integer");
  return given->second;
}

class SourceModule final : public ModuleSource {
public:
  explicit SourceModule(std::shared_ptr<ir::Source> opened)
      : ModuleSource(opened->origin.file), source(std::move(opened)) {}

  std::vector<std::string> kernelNames() override { return source->findKernels(); }
  std::shared_ptr<const KernelSource> kernel(const std::string &name) override {
    return std::make_shared<ir::SourceKernel>(source, name);
  }

  std::string compile(const std::string &name, const CompileRequest &request,
                      Stage stage) override {
    if (stage == Stage::Manifest)
      return toText(describeRequest(name, request)) + "\n";
    return withLargeStack([&] {
      const ir::SourceKernel kernel(source, name);
      const auto [signature, assumptions] = ir::bindRequest(kernel, request);
      return ir::Instance(source, kernel, signature).emit(assumptions, request.target, stage);
    });
  }

  std::vector<KernelSupport> check() override {
    return path.ends_with(".mlir") ? ModuleSource::check() : source->frontend.check();
  }
  std::vector<std::string> pointwiseNames() override { return source->frontend.findPointwise(); }
  bool isPointwise(std::string_view name) override { return source->frontend.isPointwise(name); }
  Pointwise pointwise(const std::string &name, std::optional<PointwiseSchema> schema) override {
    return ir::readPointwise(source, name, std::move(schema));
  }

  Constant evaluate(std::string_view expression) override {
    return source->frontend.evaluateConstant(expression,
                                             "the value '" + std::string(expression) + "'");
  }
  Grid evaluateGrid(std::string_view expression, const Meta &meta) override {
    return source->frontend.evaluateGrid(expression, meta);
  }

private:
  ManifestLine describeRequest(const std::string &name, const CompileRequest &request) const {
    ManifestLine line{source->origin,      name, {}, {}, request.options, request.disjoint,
                      request.smallBuffers};
    for (const auto &[parameter, given] : request.parameters) {
      if (const auto *type = std::get_if<ParameterType>(&given.binding))
        line.types[parameter] = toString(*type, given.facts);
      else
        line.values[parameter] = std::get<Constant>(given.binding);
    }
    return line;
  }

  const std::shared_ptr<ir::Source> source;
};

} // namespace

std::pair<Signature, Assumptions> ir::bindRequest(const KernelSource &kernel,
                                                  const CompileRequest &request) {
  for (const std::string &given : llvm::make_first_range(request.parameters))
    if (!llvm::is_contained(kernel.parameterNames, given))
      throw Error("kernel '" + kernel.name + "' has no parameter '" + given + "'");
  if (const unsigned warps = request.options.numWarps; warps > 32 || (warps & (warps - 1)))
    throw Error("the number of warps must be a power of two up to 32");

  Signature signature{{}, request.options};
  Assumptions assumptions{{}, request.disjoint, request.smallBuffers};
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const CompileRequest::Parameter parameter = tile::bind(kernel, i, request);
    signature.bindings.push_back(parameter.binding);
    if (std::holds_alternative<ParameterType>(parameter.binding))
      assumptions.arguments.push_back(parameter.facts);
  }
  return {signature, assumptions};
}

std::shared_ptr<ModuleSource>
openSource(const std::string &path, std::optional<std::string_view> text, SourceOptions options) {
  return std::make_shared<SourceModule>(ir::Source::open(path, text, std::move(options)));
}

} // namespace tile
