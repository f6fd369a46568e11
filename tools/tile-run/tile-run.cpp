// Launches a kernel, a pointwise function or an operator on tensors from files or generators.
#include "CommandLine.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/Regex.h"

namespace tile::tools {
namespace {

struct Options : CommonOptions {
  cl::opt<std::string> op{"op", cl::value_desc("add|add_|multiply|fix|fused_add"),
                          cl::desc("Call an operator, with no FILE"), cl::cat(category)};
  cl::opt<std::string> grid{"grid", cl::value_desc("EXPR[,EXPR[,EXPR]]"),
                            cl::desc("The programs on each axis, over the arguments"),
                            cl::cat(category)};
  cl::opt<std::string> device{"device", cl::init("auto"), cl::value_desc("auto|cuda|cpu|sim"),
                              cl::desc("Where to run (default auto)"), cl::cat(category)};
  cl::opt<unsigned> threads{"threads", cl::value_desc("N"),
                            cl::desc("The most threads on cpu (default: all cores)"),
                            cl::cat(category)};
  cl::opt<bool> bench{"bench", cl::desc("Time further launches after the first"),
                      cl::cat(category)};
  cl::opt<bool> noCheck{"no-check",
                        cl::desc("Leave out the checks for bounds and races, as --bench does"),
                        cl::cat(category)};
  cl::opt<std::string> record{"record", cl::value_desc("MANIFEST"),
                              cl::desc("Append what the run needs to a bundle's manifest"),
                              cl::cat(category)};
  cl::list<std::string> saves{"save", cl::value_desc("NAME=PATH"),
                              cl::desc("Write a buffer as .npy or .safetensors"),
                              cl::cat(category)};
  cl::list<std::string> prints{"print", cl::value_desc("NAME"), cl::desc("Print a buffer"),
                               cl::cat(category)};
};

/// Python's `2j`, `1-2j` or `(1-2j)`, which the language itself lacks.
std::optional<std::complex<double>> parseComplex(llvm::StringRef text) {
  const std::string number = R"((inf|nan|[0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)";
  const llvm::Regex pattern("^ *\\(? *(([-+]?" + number + ") *([-+]) *|([-+]?))(" + number +
                            ")[jJ] *\\)? *$");
  llvm::SmallVector<llvm::StringRef> groups;
  double real = 0, imaginary = 0;
  if (!pattern.match(text, &groups) || (!groups[2].empty() && groups[2].getAsDouble(real)) ||
      groups[7].getAsDouble(imaginary))
    return std::nullopt;
  return {{real, groups[5] == "-" || groups[6] == "-" ? -imaginary : imaginary}};
}

/// The named values of one run: its arguments, and then its outputs too.
class Values {
public:
  /// Only operators can take a file's tensor in the file's order.
  Values(const Options &options, const Module &module, bool isKernel)
      : options(options), saves(parseAssignments(options.saves, "--save NAME=PATH")),
        device(Device::named(options.device)) {
    if (options.device == "auto")
      std::cerr << "tile-run: running on " << device.description() << "\n";
    std::vector<std::string> words(options.arguments.begin(), options.arguments.end());
    if (!options.op.empty() && !options.file.empty())
      words.insert(words.begin(), options.file);
    uint64_t tensors = 0;
    for (const auto &[name, text] : parseAssignments(words, "NAME=VALUE")) {
      if (all.contains(name))
        throw Error("argument '" + name + "' is given twice");
      if (HostTensor::namesGenerator(text)) {
        set(name, HostTensor::generate(text, tensors++).toTensor(device));
      } else if (HostTensor::namesFile(text)) {
        set(name, HostTensor::load(text, !isKernel).toTensor(device));
        files.push_back(HostTensor::fileOf(text));
        ++tensors;
      } else if (const std::optional<std::complex<double>> number = parseComplex(text)) {
        set(name, *number);
      } else {
        set(name, module.evaluate(text));
      }
    }
  }

  void set(const std::string &name, Operand value) { all.insert_or_assign(name, std::move(value)); }

  const Tensor &findTensor(const std::string &name) const {
    const auto found = all.find(name);
    if (found == all.end() || !found->second.tensor())
      throw Error("there is no buffer argument named '" + name + "'");
    return *found->second.tensor();
  }

  /// Finds what would stop an output from being written before anything runs.
  void checkOutputs() const {
    for (const std::string &name : options.prints)
      findTensor(name);
    for (const auto &[name, path] : saves) {
      const ElementType type = findTensor(name).dtype();
      HostTensor{.dtype = type.part, .isComplex = type.isComplex}.serialize(path, name);
      if (std::ranges::count(saves, path, &Assignment::value) > 1)
        throw Error("cannot write '" + path + "' twice");
      for (const std::string &input : files)
        options.refuseToOverwrite(path, input);
    }
  }

  void writeOutputs() const {
    device.synchronize();
    std::vector<std::pair<std::string, std::string>> contents;
    contents.reserve(saves.size());
    for (const auto &[name, path] : saves)
      contents.emplace_back(path, HostTensor::download(findTensor(name)).serialize(path, name));
    writeFiles(contents);
    for (const std::string &name : options.prints)
      std::cout << name << " = " << HostTensor::download(findTensor(name)).toString() << "\n";
  }

  const Options &options;
  const std::vector<Assignment> saves;
  const Device device;
  std::map<std::string, Operand> all;

private:
  std::vector<std::string> files;
};

void benchmark(Device device, const std::function<void()> &launch) {
  constexpr double secondsPerSample = 0.01;
  const int repeats =
      static_cast<int>(std::clamp(secondsPerSample / device.time(launch), 1.0, 1000.0));
  std::array<double, 15> samples{};
  for (double &sample : samples)
    sample = device.time([&] {
      for (int i = 0; i < repeats; ++i)
        launch();
    }) / repeats;
  llvm::sort(samples);
  std::string line;
  llvm::raw_string_ostream(line) << llvm::format(
      "%.3f us a launch (median of %zu x %d, caches warm)\n", samples[samples.size() / 2] * 1e6,
      samples.size(), repeats);
  std::cout << line;
}

void runKernel(const Options &options, const Module &module) {
  const Kernel kernel = module.kernel(options.kernel);
  if (options.grid.empty())
    throw UsageError("kernel '" + kernel.name() + "' needs --grid");
  const Values values(options, module, /*isKernel=*/true);
  values.checkOutputs();
  std::vector<Argument> arguments;
  for (const auto &[name, value] : values.all) {
    if (value.complex())
      throw Error("argument '" + name + "' is a complex number, which a kernel cannot take");
    arguments.push_back(arg(name) =
                            value.tensor() ? *value.tensor() : Argument::of(*value.constant()));
  }
  if (options.numWarps)
    arguments.push_back(arg("num_warps") = options.numWarps.getValue());
  if (options.numStages)
    arguments.push_back(arg("num_stages") = options.numStages.getValue());
  if (options.noContract)
    arguments.push_back(arg("enable_fp_fusion") = false);
  if (!options.noCheck && !options.bench && !values.all.contains("check_accesses"))
    arguments.push_back(arg("check_accesses") = true);

  // Tuning asks for the grid of each config, and the launch itself asks last.
  Grid grid(0);
  kernel.launch([&](const Meta &meta) { return grid = module.evaluateGrid(options.grid, meta); },
                arguments, {values.device});
  values.writeOutputs();
  if (options.bench)
    benchmark(values.device, [&] { kernel.launch(grid, arguments, {values.device}); });
}

/// `callee` is an `Operator` or a `Pointwise`. `defaults` are those of the last parameters.
void runOperator(const Options &options, const Module &module, const auto &callee,
                 const std::string &calleeName, std::span<const std::string> parameters,
                 size_t defaults, const std::vector<std::string> &outputNames) {
  if (!options.grid.empty() || options.numWarps || options.numStages || options.noContract)
    throw UsageError("'" + calleeName + "' chooses its own grid and launch options");
  Values values(options, module, /*isKernel=*/false);
  for (const std::string &name : llvm::make_first_range(values.all))
    if (!llvm::is_contained(parameters, name) && !llvm::is_contained(outputNames, name))
      throw Error(("'" + llvm::Twine(calleeName) + "' has no parameter '" + name + "'").str());
  std::vector<Operand> inputs;
  for (auto [i, name] : llvm::enumerate(parameters)) {
    if (values.all.contains(name) && inputs.size() == i)
      inputs.push_back(values.all.at(name));
    else if (values.all.contains(name) || i + defaults < parameters.size())
      throw Error("'" + calleeName + "' needs a value for '" + parameters[inputs.size()] + "'");
  }
  CallOptions call;
  for (const std::string &name : outputNames)
    call.out.push_back(values.all.contains(name) ? values.findTensor(name) : Tensor());

  auto nameOutputs = [&](const std::vector<Tensor> &outputs) {
    for (auto [name, output] : llvm::zip(outputNames, outputs))
      values.set(name, output);
    return outputs;
  };
  nameOutputs(callee.shapes(inputs, call));
  values.checkOutputs();
  const std::vector<Tensor> outputs = nameOutputs(callee(inputs, call));
  values.writeOutputs();
  if (!calleeName.ends_with('_') || options.op.empty())
    call.out = outputs;
  if (options.bench)
    benchmark(outputs.front().device(), [&] { callee(inputs, call); });
}

void run(const Options &options) {
  if (!llvm::is_contained({"auto", "cuda", "cpu", "sim"},
                          llvm::StringRef(options.device).split(':').first))
    throw UsageError("--device must be auto, cuda, cuda:N, cpu or sim, but is '" + options.device +
                     "'");
  setCpuThreads(options.threads);
  recordManifest(options.record);
  if (!options.op.empty()) {
    if (!options.kernel.empty() || !llvm::is_contained(Operator::names(), options.op))
      throw UsageError("--op takes one of " + llvm::join(Operator::names(), ", ") +
                       ", and goes without --kernel");
    const Operator op = Operator::find(options.op);
    return runOperator(options, Module::fromSource(""), op, options.op, op.definition().parameters,
                       op.definition().defaults.size(), {"out"});
  }

  const Module module = options.open();
  if (options.kernel.empty() ? !options.grid.empty() || module.pointwiseNames().empty()
                             : !module.isPointwise(options.kernel))
    return runKernel(options, module);
  const Pointwise function = module.pointwise(options.kernel);
  std::vector<std::string> outputNames;
  for (size_t i : llvm::seq(function.outputCount()))
    outputNames.push_back("out" + std::to_string(i));
  runOperator(options, module, function, function.name(), function.parameterNames(), 0,
              outputNames);
}

} // namespace
} // namespace tile::tools

int main(int argc, char **argv) {
  return tile::tools::runTool(argc, argv, "tile-run",
                              "Runs a kernel, a pointwise function or an operator. A value is a "
                              "literal, a file (x.npy, w.safetensors:KEY) or a generator "
                              "(randn:f16:64x128).\n",
                              tile::tools::run);
}
