// Launches a kernel on tensors from files or generators.
#include "CommandLine.h"

#include "llvm/Support/Format.h"

#include <deque>

namespace tile::tools {
namespace {

struct Options : CommonOptions {
  cl::opt<std::string> grid{"grid", cl::Required, cl::value_desc("EXPR[,EXPR[,EXPR]]"),
                            cl::desc("The programs on each axis, over the arguments"),
                            cl::cat(category)};
  cl::opt<std::string> device{"device", cl::init("auto"), cl::value_desc("auto|cuda|cpu|sim"),
                              cl::desc("Where to run (default auto)"), cl::cat(category)};
  cl::opt<unsigned> threads{"threads", cl::value_desc("N"),
                            cl::desc("The most threads on cpu (default: all cores)"),
                            cl::cat(category)};
  cl::opt<bool> bench{"bench", cl::desc("Time further launches after the first"),
                      cl::cat(category)};
  cl::list<std::string> saves{"save", cl::value_desc("NAME=PATH"),
                              cl::desc("Write a buffer as .npy or .safetensors"),
                              cl::cat(category)};
  cl::list<std::string> prints{"print", cl::value_desc("NAME"), cl::desc("Print a buffer"),
                               cl::cat(category)};
};

/// The arguments of the launch, with everything that they refer to.
class Arguments {
public:
  Arguments(const Options &options, const Module &module, Device device)
      : assignments(parseAssignments(options.arguments, "NAME=VALUE")) {
    for (const auto &[name, value] : assignments) {
      if (!HostTensor::namesFile(value) && !HostTensor::namesGenerator(value)) {
        list.push_back(arg(name) = Argument::of(constants.emplace_back(module.evaluate(value))));
        continue;
      }
      const HostTensor host = HostTensor::namesGenerator(value)
                                  ? HostTensor::generate(value, tensors.size())
                                  : HostTensor::load(value);
      list.push_back(
          arg(name) =
              tensors.emplace(name, Tensor{host.upload(device), host.shape}).first->second.buffer);
    }
    if (options.numWarps)
      list.push_back(arg("num_warps") = options.numWarps.getValue());
    if (options.numStages)
      list.push_back(arg("num_stages") = options.numStages.getValue());
    if (options.noContract)
      list.push_back(arg("enable_fp_fusion") = false);
  }

  struct Tensor {
    Buffer buffer;
    std::vector<int64_t> shape;

    HostTensor download() const { return HostTensor::download(buffer, shape); }
  };

  const Tensor &find(const std::string &name) const {
    if (!tensors.contains(name))
      throw Error("there is no buffer argument named '" + name + "'");
    return tensors.at(name);
  }

  const std::vector<Assignment> assignments;
  std::vector<Argument> list;

private:
  std::deque<Constant> constants;
  std::map<std::string, Tensor> tensors;
};

/// Finds what would stop an output from being written before the kernel runs.
void checkOutputs(const Options &options, const Arguments &arguments,
                  const std::vector<Assignment> &saves) {
  for (const std::string &name : options.prints)
    arguments.find(name);
  for (const auto &[name, path] : saves) {
    HostTensor{arguments.find(name).buffer.dtype()}.serialize(path, name);
    if (llvm::count_if(saves,
                       [&path = path](const Assignment &other) { return other.value == path; }) > 1)
      throw Error("cannot write '" + path + "' twice");
    for (const Assignment &input : arguments.assignments)
      if (const size_t end = input.value.find(".safetensors:"); HostTensor::namesFile(input.value))
        options.refuseToOverwrite(path, end == std::string::npos
                                            ? input.value
                                            : input.value.substr(0, input.value.find(':', end)));
  }
}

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

void run(const Options &options) {
  const std::vector<Assignment> saves = parseAssignments(options.saves, "--save NAME=PATH");
  if (!llvm::is_contained({"auto", "cuda", "cpu", "sim"},
                          llvm::StringRef(options.device).split(':').first))
    throw UsageError("--device must be auto, cuda, cuda:N, cpu or sim, but is '" + options.device +
                     "'");
  const Module module = options.open();
  const Kernel kernel = module.kernel(options.kernel);
  setCpuThreads(options.threads);
  const Device device = Device::named(options.device);
  if (options.device == "auto")
    std::cerr << "tile-run: running on " << device.description() << "\n";
  const Arguments arguments(options, module, device);
  checkOutputs(options, arguments, saves);

  Grid grid(0);
  kernel.launch([&](const Meta &meta) { return grid = module.evaluateGrid(options.grid, meta); },
                arguments.list, {device});
  device.synchronize();

  std::vector<std::pair<std::string, std::string>> files;
  files.reserve(saves.size());
  for (const auto &[name, path] : saves)
    files.emplace_back(path, arguments.find(name).download().serialize(path, name));
  writeFiles(files);
  for (const std::string &name : options.prints)
    std::cout << name << " = " << arguments.find(name).download().toString() << "\n";
  if (options.bench)
    benchmark(device, [&] { kernel.launch(grid, arguments.list, {device}); });
}

} // namespace
} // namespace tile::tools

int main(int argc, char **argv) {
  return tile::tools::runTool(argc, argv, "tile-run",
                              "Runs a kernel. A value is a literal, a file (x.npy, "
                              "w.safetensors:KEY) or a generator (randn:f16:64x128).\n",
                              tile::tools::run);
}
