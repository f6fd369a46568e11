// From a manifest to a bundle.
#include "Compilation.h"
#include "Operators/CallRecord.h"
#include "Runtime/VariantTable.h"
#include "SourceKernel.h"
#include "tile/Runtime/Stack.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile {
namespace {

using ir::SourceKernel;

class BundleWriter {
public:
  explicit BundleWriter(std::span<const Target> targets) : targets(targets) {
    for (const std::string &name : ir::openBuiltins()->frontend.findPointwise())
      archive.functions.push_back(describeFunction(loadBuiltinFunction(name)));
  }

  void add(const ManifestLine &line) {
    if (!line.calls.empty())
      return addCall(line);
    const auto kernel = std::make_shared<SourceKernel>(open(line.origin), line.kernel);
    findKernel(*kernel).tuned.insert(line.tuned.begin(), line.tuned.end());
    if (line.tuned.empty())
      addConfigs(*kernel, line, 0);
  }

  Archive archive;

private:
  std::shared_ptr<ir::Source> open(const Origin &origin) {
    if (origin.file == builtinFile)
      return ir::openBuiltins();
    std::shared_ptr<ir::Source> &source = sources[origin.file];
    if (!source)
      source = ir::Source::open(origin.file, origin.source, {origin.imports, origin.defines});
    if (source->origin != origin)
      throw Error("an earlier line has other source, imports or defines for '" + origin.file + "'");
    return source;
  }

  Archive::Kernel &findKernel(const SourceKernel &kernel) {
    for (Archive::Kernel &known : archive.kernels)
      if (known.origin.file == kernel.source->origin.file && known.name == kernel.name &&
          known.recipe == kernel.recipe)
        return known;
    return archive.kernels.emplace_back(Archive::Kernel{kernel.source->origin, kernel.name,
                                                        kernel.recipe, kernel.parameterNames,
                                                        kernel.parameters, kernel.decorators});
  }

  /// A line that leaves out what `@autotune` sets stands for all of its configs.
  void addConfigs(const SourceKernel &kernel, const ManifestLine &line, size_t first) {
    for (size_t i = first; i < kernel.decorators.size(); ++i) {
      const std::vector<Config> &configs = kernel.decorators[i].autotune.configs;
      auto isLeftOut = [&](const auto &entry) {
        return !isLaunchOption(entry.first) && !line.values.contains(entry.first) &&
               !line.types.contains(entry.first);
      };
      if (configs.empty() || llvm::none_of(configs.front(), isLeftOut))
        continue;
      for (const Config &config : configs) {
        ManifestLine one = line;
        llvm::copy_if(config, std::inserter(one.values, one.values.end()), isLeftOut);
        for (auto [name, option] : {std::pair("num_warps", &one.options.numWarps),
                                    std::pair("num_stages", &one.options.numStages)})
          if (config.contains(name) && !*option)
            *option = Argument::of(config.at(name)).bits;
        addConfigs(kernel, one, i + 1);
      }
      return;
    }
    addLine(kernel, line);
  }

  /// Numbers for run-time parameters get the type that a launch would give them.
  void addLine(const SourceKernel &kernel, const ManifestLine &line) {
    CompileRequest request{{}, line.options, line.disjoint, line.smallBuffers};
    for (const auto &[name, text] : line.types) {
      const std::optional<CompileRequest::Parameter> parameter =
          CompileRequest::Parameter::parse(text);
      if (!parameter)
        throw Error(("'" + llvm::Twine(text) + "' is no type").str());
      request.parameters[name] = *parameter;
    }
    for (const auto &[name, value] : line.values)
      request.parameters[name] = {value};
    for (auto [name, parameter] : llvm::zip(kernel.parameterNames, kernel.parameters)) {
      const auto given = request.parameters.find(name);
      const Constant *value = given != request.parameters.end()
                                  ? std::get_if<Constant>(&given->second.binding)
                              : parameter.defaultValue ? &*parameter.defaultValue
                                                       : nullptr;
      const Argument number = value ? Argument::of(*value) : Argument();
      if (number.isNumber() && !parameter.isConstexpr)
        request.parameters[name] = {
            parameter.type.value_or(*naturalType(number)),
            {.isOne = number.kind == Argument::Kind::Int && number.bits == 1}};
    }
    const auto [signature, assumptions] = ir::bindRequest(kernel, request);
    addVariants(kernel, signature, assumptions, targets);
  }

  void addCall(const ManifestLine &line) {
    auto openFunction = [&](const FunctionChain &chain) {
      if (!chain.empty() && chain.front().origin.file == builtinFile)
        return loadBuiltinFunction(chain.front().name);
      Pointwise function = restoreFunction(chain, [&](const FunctionRecord &record) {
        return ir::readPointwise(open(record.origin), record.name, record.schema)
            .definition()
            .scalar;
      });
      if (llvm::none_of(archive.functions, [&](const FunctionChain &known) {
            return known.front().name == chain.front().name &&
                   known.front().origin == chain.front().origin;
          }))
        archive.functions.push_back(describeFunction(function));
      return function;
    };
    for (const Target &target : targets)
      replanCall(line, target.kind == DeviceKind::Cpu, openFunction, [&](const Plan &plan) {
        VariantTable &table = plan.kernel->variantTable();
        const VariantTable::Launch launch(table, GridFunction::of(plan.programs),
                                          {plan.arguments.data(), plan.arguments.size()},
                                          {plan.device});
        addVariants(static_cast<const SourceKernel &>(*table.source), launch.signature(),
                    launch.assumptions(), {&target, 1});
      });
  }

  /// The one that is asked for, and the one that assumes nothing.
  void addVariants(const SourceKernel &kernel, const Signature &signature, Assumptions wanted,
                   std::span<const Target> some) {
    const ir::Instance instance(kernel.source, kernel, signature);
    std::vector<Archive::Typed> &signatures = findKernel(kernel).signatures;
    const auto found = std::ranges::find(signatures, signature, &Archive::Typed::signature);
    Archive::Typed &typed = found != signatures.end()
                                ? *found
                                : signatures.emplace_back(Archive::Typed{signature, instance});
    // A launch tells only these facts, so code that assumed others would never be chosen.
    for (auto [facts, use] : llvm::zip(wanted.arguments, instance.uses))
      facts = VariantTable::coarsen(facts, use);

    for (const Assumptions &assumptions :
         {wanted, Assumptions{std::vector<ArgumentFacts>(wanted.arguments.size())}})
      for (Target target : some) {
        target.arch = target.kind == DeviceKind::Cuda ? target.arch : cpuLevelOf(target);
        if (llvm::any_of(typed.variants, [&](const Archive::Variant &one) {
              return one.assumptions == assumptions && one.target == target;
            }))
          continue;
        typed.variants.push_back({assumptions, target, archive.code.size()});
        CompiledKernel &code = archive.code.emplace_back(instance.compile(assumptions, target));
        try {
          if (target.kind == DeviceKind::Cuda)
            code.binary = assemblePtx(code.ptx, target.arch);
        } catch (const NoAssembler &error) {
          if (!std::exchange(hasWarned, true))
            kernel.warn(std::string("some code of the bundle is only PTX, which the driver "
                                    "assembles at each first launch: ") +
                        error.what());
        }
      }
  }

  const std::span<const Target> targets;
  std::map<std::string, std::shared_ptr<ir::Source>> sources;
  bool hasWarned = false;
};

} // namespace

std::string makeBundle(std::string_view manifest, std::span<const Target> targets,
                       const std::string &name) {
  if (targets.empty() || llvm::any_of(targets, [](Target one) {
        return one.kind != DeviceKind::Cuda && one.kind != DeviceKind::Cpu;
      }))
    throw Error("a bundle needs one or more targets, each a GPU or the CPU");
  return withLargeStack([&] {
    BundleWriter writer(targets);
    llvm::StringRef text = manifest;
    text.consume_front("\xEF\xBB\xBF");
    size_t number = 0;
    for (llvm::StringRef line : llvm::split(text, '\n')) {
      ++number;
      try {
        if (!line.trim().empty() && !line.trim().starts_with("#"))
          writer.add(parseManifestLine(line));
      } catch (const SourceError &error) {
        throw SourceError(llvm::formatv("{0}\n{1}:{2}:1: note: while bundling this line",
                                        error.what(), name, number)
                              .str());
      } catch (const Error &error) {
        throw SourceError(llvm::formatv("{0}:{1}:1: error: {2}", name, number, error.what()).str());
      }
    }
    return writer.archive.toBytes();
  });
}

} // namespace tile
