// Kernels from a bundle. Where the compiler would make a variant, this picks the stored one that
// assumes the most of what is true.
#include "ModuleSource.h"
#include "Operators/CallRecord.h"
#include "Storage/Digest.h"
#include "tile/Runtime/Backend.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>

namespace tile {
namespace {

using Contents = std::shared_ptr<const Archive>;

/// How much `promised` assumes, or nothing if that is not all true.
std::optional<unsigned> measure(const Assumptions &promised, const Assumptions &actual) {
  if (promised.disjoint > actual.disjoint || promised.smallBuffers > actual.smallBuffers)
    return std::nullopt;
  unsigned score = unsigned{promised.disjoint} + unsigned{promised.smallBuffers};
  for (size_t i = 0; i < promised.arguments.size(); ++i) {
    const ArgumentFacts &fact = promised.arguments[i], &truth = actual.arguments[i];
    if (fact.isOne > truth.isOne || fact.multipleOf > truth.multipleOf)
      return std::nullopt;
    score += fact.isOne ? 8 : std::countr_zero(fact.multipleOf);
  }
  return score;
}

class BundledSignature final : public TypedKernel {
public:
  BundledSignature(Contents contents, const KernelSource &source, const Archive::Kernel &kernel,
                   const Archive::Typed &typed)
      : contents(std::move(contents)), source(source), kernel(kernel), typed(typed) {
    KernelUses::operator=(typed.uses);
  }

  CompiledKernel compile(const Assumptions &assumptions, Backend &device) const override {
    const Target target = device.target();
    const Archive::Variant *best = nullptr;
    std::pair<unsigned, unsigned> bestRank;
    for (const Archive::Variant &variant : typed.variants) {
      const std::optional<unsigned> score = measure(variant.assumptions, assumptions);
      // A CPU never gets instructions that it lacks, and a GPU can assemble older PTX.
      if (!score || variant.target.kind != target.kind || variant.target.arch > target.arch ||
          (variant.target.arch < target.arch &&
           contents->code[variant.code].descriptor.needsOwnArch))
        continue;
      if (const std::pair rank(variant.target.arch, *score); !best || rank > bestRank)
        std::tie(best, bestRank) = std::pair(&variant, rank);
    }
    if (!best)
      throw BundleMiss("kernel '" + kernel.name + "' on " + toString(target) +
                           ", which --arch must cover",
                       describeVariant(kernel.origin, source, typed.signature, assumptions));
    CompiledKernel code = contents->code[best->code];
    // A cubin runs only on its own major architecture.
    if (target.kind == DeviceKind::Cuda && best->target.arch / 10 != target.arch / 10)
      code.binary.clear();
    return code;
  }

  AccessNumbers findUnproved(std::span<const Argument *const>, const Grid &) const override {
    if (!hasWarned.exchange(true))
      source.warn("kernel '" + kernel.name + "' is unchecked, since a bundle has no bounds checks");
    return {};
  }

private:
  mutable std::atomic<bool> hasWarned = false;
  const Contents contents;
  const KernelSource &source;
  const Archive::Kernel &kernel;
  const Archive::Typed &typed;
};

class BundledKernel final : public KernelSource {
public:
  BundledKernel(Contents contents, const Archive::Kernel &kernel)
      : contents(std::move(contents)), kernel(kernel) {
    name = kernel.name;
    parameterNames = kernel.parameterNames;
    parameters = kernel.parameters;
    decorators = kernel.decorators;
  }

  /// Options that are only hints need not match.
  std::unique_ptr<TypedKernel> instantiate(const Signature &signature) const override {
    const Archive::Typed *best = nullptr;
    for (const Archive::Typed &typed : kernel.signatures) {
      const Signature hinted{signature.bindings,
                             {typed.signature.options.numWarps, typed.signature.options.numStages,
                              signature.options.contract}};
      if (typed.signature == signature || (!best && typed.signature == hinted))
        best = &typed;
    }
    if (!best)
      throw BundleMiss("these arguments of kernel '" + name + "'",
                       describeVariant(kernel.origin, *this, signature, {}));
    return std::make_unique<BundledSignature>(contents, *this, kernel, *best);
  }

  std::optional<size_t> recallTuning(const std::string &key) const override {
    const auto found = kernel.tuned.find(key);
    return found == kernel.tuned.end() ? std::nullopt : std::optional(found->second);
  }
  void warn(const std::string &message) const override {
    std::fprintf(stderr, "warning: %s\n", message.c_str());
  }

private:
  const Contents contents;
  const Archive::Kernel &kernel;
};

/// The bundles with kernels of the built-in operators, the newest first. Those operators have no
/// module, so the bundles stay for as long as the process.
struct OperatorBundles {
  static OperatorBundles &get() {
    static OperatorBundles bundles;
    return bundles;
  }

  std::vector<Contents> list() {
    const std::scoped_lock lock(mutex);
    return all;
  }

  std::mutex mutex;
  std::vector<Contents> all;
};

class BundledFunction final : public ScalarFunction {
public:
  /// Without a bundle, it is a built-in function.
  BundledFunction(Contents contents, const FunctionRecord &record) : contents(std::move(contents)) {
    origin = record.origin;
    name = record.name;
    parameterNames = record.parameters;
    isConstexpr = record.isConstexpr;
    supply = this->contents ? Supply::OneBundle : Supply::AnyBundle;
  }

  std::shared_ptr<const KernelSource> makeKernel(std::string_view recipe,
                                                 std::span<const ScalarFunction *const> functions,
                                                 std::vector<Parameter>) const override {
    const std::string wanted = nameRecipe(recipe, functions);
    for (const Contents &bundle : contents ? std::vector{contents} : OperatorBundles::get().list())
      for (const Archive::Kernel &kernel : bundle->kernels)
        if (kernel.recipe == wanted)
          return std::make_shared<BundledKernel>(bundle, kernel);
    throw BundleMiss("no such recipe");
  }

private:
  const Contents contents;
};

Pointwise restore(const Contents &contents, const FunctionChain &chain) {
  return restoreFunction(chain, [&](const FunctionRecord &record) {
    return std::make_shared<BundledFunction>(contents, record);
  });
}

class Bundle final : public ModuleSource {
public:
  Bundle(Contents archive, const std::string &path)
      : ModuleSource(path), contents(std::move(archive)) {
    for (const Archive::Kernel &kernel : contents->kernels)
      if (kernel.recipe.empty())
        kernels.push_back({&kernel.origin.file, &kernel.name, &kernel});
    for (const FunctionChain &chain : contents->functions)
      if (chain.front().origin.file != builtinFile)
        functions.push_back({&chain.front().origin.file, &chain.front().name, &chain});
  }

  std::vector<std::string> kernelNames() override { return namesOf(kernels); }
  std::shared_ptr<const KernelSource> kernel(const std::string &name) override {
    return std::make_shared<BundledKernel>(contents, find(kernels, name, "kernel"));
  }
  std::string compile(const std::string &, const CompileRequest &, Stage) override {
    throw Error("'" + path + "' is a bundle, which has no source to compile");
  }

  std::vector<std::string> pointwiseNames() override { return namesOf(functions); }
  bool isPointwise(std::string_view name) override {
    return std::ranges::any_of(functions, [&](const auto &entry) { return entry.isCalled(name); });
  }
  Pointwise pointwise(const std::string &name, std::optional<PointwiseSchema> schema) override {
    const FunctionChain &chain = find(functions, name, "pointwise function");
    return schema ? Pointwise(std::make_shared<BundledFunction>(contents, chain.front()),
                              std::move(*schema))
                  : restore(contents, chain);
  }

  Constant evaluate(std::string_view expression) override {
    return openSource(path, "", {})->evaluate(expression);
  }
  Grid evaluateGrid(std::string_view expression, const Meta &meta) override {
    return openSource(path, "", {})->evaluateGrid(expression, meta);
  }

private:
  /// It goes by its name, and by `FILE:NAME` in case another file has that name too.
  template <typename T> struct Entry {
    std::string fullName() const { return *file + ":" + *name; }
    bool isCalled(std::string_view text) const { return text == *name || text == fullName(); }

    const std::string *file, *name;
    const T *value;
  };

  template <typename T>
  static std::vector<std::string> namesOf(const std::vector<Entry<T>> &entries) {
    std::vector<std::string> names;
    for (const Entry<T> &entry : entries) {
      const bool isShared = std::ranges::count_if(entries, [&](const Entry<T> &other) {
                              return *other.name == *entry.name;
                            }) > 1;
      names.push_back(isShared ? entry.fullName() : *entry.name);
    }
    return names;
  }

  template <typename T>
  const T &find(const std::vector<Entry<T>> &entries, const std::string &name,
                const std::string &what) const {
    auto matches = [&](const Entry<T> &entry) { return entry.isCalled(name); };
    const auto count = std::ranges::count_if(entries, matches);
    if (count == 0)
      throw Error("'" + path + "' has no " + what + " named '" + name + "'");
    const Entry<T> &first = *std::ranges::find_if(entries, matches);
    if (count > 1)
      throw Error("'" + path + "' has '" + name + "' from several files; name one like '" +
                  first.fullName() + "'");
    return *first.value;
  }

  const Contents contents;
  std::vector<Entry<Archive::Kernel>> kernels;
  std::vector<Entry<FunctionChain>> functions;
};

/// What a launch relies on. The checksum has already ruled out accidents.
bool isConsistent(const CompiledKernel &code) {
  const LaunchDescriptor &kernel = code.descriptor;
  const size_t count = kernel.parameters.size();
  auto isPacked = [&](const LaunchDescriptor::Slot &slot) {
    return slot.offset + slot.type.bytes() <= kernel.hiddenOffset;
  };
  auto hasItsFactors = [&](const TensorMap &map) {
    return std::ranges::all_of(map.strideFactors, [&](uint32_t factor) { return factor < count; });
  };
  return count <= maxParameters && kernel.hiddenOffset <= 8 * count && kernel.extents.empty() &&
         kernel.threadsPerProgram > 0 && kernel.maxProgramsPerBlock > 0 &&
         kernel.tensorMaps.size() <= LaunchDescriptor::maxTensorMaps &&
         std::ranges::all_of(kernel.parameters, isPacked) &&
         std::ranges::all_of(kernel.tensorMaps, hasItsFactors);
}

bool isConsistent(const Archive &archive, const Archive::Kernel &kernel,
                  const Archive::Typed &typed) {
  const size_t count = std::ranges::count_if(typed.signature.bindings, [](const Binding &one) {
    return std::holds_alternative<ParameterType>(one);
  });
  return typed.signature.bindings.size() == kernel.parameters.size() &&
         typed.uses.uses.size() == count && typed.uses.required.arguments.size() == count &&
         std::ranges::all_of(typed.variants, [&](const Archive::Variant &variant) {
           return variant.code < archive.code.size() &&
                  variant.assumptions.arguments.size() == count &&
                  archive.code[variant.code].descriptor.parameters.size() == count;
         });
}

void check(const Archive &archive) {
  bool holds = std::ranges::all_of(archive.functions, [](const FunctionChain &chain) {
    return !chain.empty() && std::ranges::all_of(chain, [](const FunctionRecord &one) {
      return one.parameters.size() == one.isConstexpr.size();
    });
  });
  for (const CompiledKernel &code : archive.code)
    holds &= isConsistent(code);
  for (const Archive::Kernel &kernel : archive.kernels) {
    holds &= kernel.parameterNames.size() == kernel.parameters.size();
    for (const Archive::Typed &typed : kernel.signatures)
      holds &= isConsistent(archive, kernel, typed);
    for (const Decorator &decorator : kernel.decorators)
      for (const Decorator::Rule &rule : decorator.heuristics)
        holds &= rule.node < decorator.formula.nodes().size();
  }
  if (!holds)
    throw Error("its parts do not fit together");
}

} // namespace

std::shared_ptr<ModuleSource> openBundle(std::string_view bytes, const std::string &name) {
  auto archive = std::make_shared<Archive>();
  try {
    *archive = Archive::fromBytes(bytes);
    check(*archive);
  } catch (const Error &error) {
    throw Error("cannot read '" + name + "': " + error.what());
  }

  OperatorBundles &bundles = OperatorBundles::get();
  const std::scoped_lock lock(bundles.mutex);
  if (bundles.all.empty() ||
      std::ranges::any_of(archive->kernels, [](const Archive::Kernel &kernel) {
        return kernel.origin.file == builtinFile;
      })) {
    archive->key = digestOf({bytes});
    if (!std::ranges::count(bundles.all, archive->key, &Archive::key))
      bundles.all.insert(bundles.all.begin(), archive);
  }
  return std::make_shared<Bundle>(archive, name);
}

Pointwise loadBundledBuiltin(std::string_view name) {
  for (const Contents &bundle : OperatorBundles::get().list())
    for (const FunctionChain &chain : bundle->functions)
      if (chain.front().origin.file == builtinFile && chain.front().name == name)
        return restore(nullptr, chain);
  throw Error("the built-in operators need a bundle to have been opened, since libtile-runtime has "
              "no compiler");
}

} // namespace tile
