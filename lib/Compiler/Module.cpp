#include "Compilation.h"

#include "llvm/ADT/StringExtras.h"

namespace tile {
namespace {

std::string chooseName(const ir::Source &source, std::string_view wanted, const std::string &what,
                       llvm::function_ref<std::vector<std::string>()> findAll) {
  if (!wanted.empty())
    return std::string(wanted);
  const std::vector<std::string> names = findAll();
  if (names.empty())
    throw Error("'" + source.path + "' has no " + what);
  if (names.size() > 1)
    throw Error("'" + source.path + "' has several " + what + "s; name one of " +
                llvm::join(names, ", "));
  return names.front();
}

std::string chooseKernel(ir::Source &source, std::string_view wanted) {
  return chooseName(source, wanted, "kernel", [&] { return source.findKernels(); });
}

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
  return given->second;
}

std::shared_ptr<ir::Source> open(std::unique_ptr<dsl::SourceFile> file, SourceOptions options) {
  if (file->path().ends_with(".mlir"))
    return ir::openMlirSource(std::move(file), std::move(options));
  return std::make_shared<ir::Source>(std::move(file), std::move(options));
}

} // namespace

Module Module::fromFile(const std::string &path, SourceOptions options) {
  return Module(open(dsl::SourceFile::read(path), std::move(options)));
}

Module Module::fromSource(std::string_view text, SourceOptions options, const std::string &name) {
  return Module(open(std::make_unique<dsl::SourceFile>(name, text), std::move(options)));
}

std::vector<std::string> Module::kernelNames() const { return source->findKernels(); }

Kernel Module::kernel(std::string_view name) const {
  return Kernel(std::make_shared<ir::SourceKernel>(source, chooseKernel(*source, name)));
}

std::vector<std::string> Module::pointwiseNames() const { return source->frontend.findPointwise(); }
bool Module::isPointwise(std::string_view name) const { return source->frontend.isPointwise(name); }

Pointwise Module::pointwise(std::string_view name) const {
  return ir::readPointwise(
      source, chooseName(*source, name, "pointwise function", [&] { return pointwiseNames(); }),
      std::nullopt);
}

Pointwise Module::pointwise(std::string_view name, PointwiseSchema schema) const {
  return ir::readPointwise(source, name, std::move(schema));
}

std::string Module::compile(std::string_view name, const CompileRequest &request,
                            Stage stage) const {
  const ir::SourceKernel kernel(source, chooseKernel(*source, name));
  for (const std::string &given : llvm::make_first_range(request.parameters))
    if (!llvm::is_contained(kernel.parameterNames, given))
      throw Error("kernel '" + kernel.name + "' has no parameter '" + given + "'");

  Signature signature{{}, request.options};
  Assumptions assumptions{{}, request.disjoint, request.smallBuffers};
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const CompileRequest::Parameter parameter = bind(kernel, i, request);
    signature.bindings.push_back(parameter.binding);
    if (std::holds_alternative<ParameterType>(parameter.binding))
      assumptions.arguments.push_back(parameter.facts);
  }
  return ir::Instance(source, kernel, signature).emit(assumptions, request.target, stage);
}

Constant Module::evaluate(std::string_view expression) const {
  return source->frontend.evaluateConstant(expression,
                                           "the value '" + std::string(expression) + "'");
}

Grid Module::evaluateGrid(std::string_view expression, const Meta &meta) const {
  return source->frontend.evaluateGrid(expression, meta);
}

} // namespace tile
