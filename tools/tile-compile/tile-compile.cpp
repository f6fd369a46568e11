// Compiles one variant of a kernel and writes it out at any stage, or makes a bundle.
#include "Check.h"
#include "CommandLine.h"

#include "llvm/Support/MemoryBuffer.h"

namespace tile::tools {
namespace {

constexpr auto bundle = static_cast<Stage>(static_cast<int>(Stage::Remarks) + 1);

struct Options : CommonOptions {
  cl::opt<Stage> stage{
      "emit", cl::init(bundle), cl::desc("What to write"), cl::cat(category),
      cl::values(clEnumValN(Stage::Tile, "tile", "the tile dialect"),
                 clEnumValN(Stage::Gpu, "gpu", "per-thread IR"),
                 clEnumValN(Stage::Nvvm, "nvvm", "the LLVM and NVVM dialects"),
                 clEnumValN(Stage::Llvm, "llvm", "LLVM IR"), clEnumValN(Stage::Ptx, "ptx", "PTX"),
                 clEnumValN(Stage::Cubin, "cubin", "machine code"),
                 clEnumValN(Stage::Descriptor, "descriptor", "how to launch the code, as JSON"),
                 clEnumValN(Stage::Manifest, "manifest", "the variant's line for --manifest"),
                 clEnumValN(bundle, "bundle", "a .tilepack file for libtile-runtime"))};
  cl::opt<std::string> manifest{"manifest", cl::value_desc("PATH"),
                                cl::desc("Bundle the lines of this file, with no FILE"),
                                cl::cat(category)};
  cl::list<std::string> archs{"arch", cl::CommaSeparated, cl::value_desc("sm_NN|cpu|x86-64-vN"),
                              cl::desc("The target (default sm_90); a bundle can have several"),
                              cl::cat(category)};
  cl::opt<std::string> output{"o", cl::init("-"), cl::value_desc("OUT"),
                              cl::desc("The output file (default: standard output)"),
                              cl::cat(category)};
  cl::opt<bool> check{"check",
                      cl::desc("Say which kernels in these files and folders are supported"),
                      cl::cat(category)};
  cl::opt<bool> remarks{"remarks", cl::desc("Say what stayed slow on the GPU, and why"),
                        cl::cat(category)};
  cl::opt<bool> disjoint{"disjoint", cl::desc("Promise that no written buffer overlaps another"),
                         cl::cat(category)};
  cl::opt<bool> smallBuffers{"small-buffers", cl::desc("Promise that offsets fit in 32 bits"),
                             cl::cat(category)};
};

std::vector<Target> parseTargets(const Options &options) {
  std::vector<Target> targets;
  for (const std::string &text : options.archs) {
    const std::optional<Target> target = parseTarget(text);
    if (!target)
      throw UsageError("--arch must be like sm_90, cpu or x86-64-v3, but is '" + text + "'");
    targets.push_back(*target);
  }
  if (targets.size() > 1 && options.stage != bundle)
    throw UsageError("only a bundle can have several targets");
  return targets.empty() ? std::vector{Target()} : targets;
}

CompileRequest::Parameter parseParameter(const Module &module, llvm::StringRef text) {
  if (const std::optional<CompileRequest::Parameter> typed = CompileRequest::Parameter::parse(text))
    return *typed;
  const llvm::StringRef name = text.split(':').first;
  if (parseParameterType(name))
    throw UsageError("expected a power of two after ':' in '" + text.str() + "'");
  if (text.starts_with("*"))
    throw Error("'" + name.str() + "' is no type; a pointer is spelled like '*fp16'");
  return {module.evaluate(text)};
}

std::string compileVariant(const Options &options, const std::vector<Target> &targets) {
  const bool emits = options.stage.getNumOccurrences() > 0;
  if (!emits && (!options.remarks || options.output != "-"))
    throw UsageError("expected --emit, --remarks, --manifest or --check; see --help");
  const std::vector<Assignment> arguments =
      parseAssignments(options.arguments, "NAME=TYPE or NAME=VALUE");
  CompileRequest request{{},
                         {options.numWarps, options.numStages, !options.noContract},
                         options.disjoint,
                         options.smallBuffers,
                         targets.front()};
  const Module module = options.open();
  for (const auto &[name, value] : arguments)
    if (!request.parameters.emplace(name, parseParameter(module, value)).second)
      throw Error("argument '" + name + "' is given twice");
  if (options.remarks)
    std::cerr << module.compile(options.kernel, request, Stage::Remarks);
  if (!emits)
    return "";
  if (options.stage != bundle)
    return module.compile(options.kernel, request, options.stage);
  return makeBundle(module.compile(options.kernel, request, Stage::Manifest), targets,
                    "<command line>");
}

std::string bundleManifest(const Options &options, const std::vector<Target> &targets) {
  if (options.stage != bundle || !options.file.empty() || !options.kernel.empty() ||
      !options.imports.empty() || !options.defines.empty())
    throw UsageError(
        "--manifest makes a bundle, and its lines name the files, kernels, imports and defines");
  const auto file = llvm::MemoryBuffer::getFile(options.manifest);
  if (!file)
    throw Error("cannot read '" + options.manifest + "': " + file.getError().message());
  return makeBundle((*file)->getBuffer(), targets, options.manifest);
}

void check(const Options &options) {
  if (options.file.empty() || options.stage.getNumOccurrences() || !options.kernel.empty() ||
      !options.manifest.empty())
    throw UsageError("--check takes files or folders, with -I and -D");
  std::vector<std::string> paths = {options.file};
  llvm::append_range(paths, options.arguments);
  if (!checkPaths(paths, options.getSourceOptions(), std::cout))
    throw Error("not every kernel is supported");
}

void compile(const Options &options) {
  if (options.check)
    return check(options);
  const std::vector<Target> targets = parseTargets(options);
  const bool hasManifest = !options.manifest.empty();
  const std::pair<std::string, std::string> result(
      options.output, (hasManifest ? bundleManifest : compileVariant)(options, targets));
  if (options.output == "-") {
    std::cout << result.second;
    return;
  }
  options.refuseToOverwrite(options.output, hasManifest ? options.manifest : options.file);
  writeFiles({&result, 1});
}

} // namespace
} // namespace tile::tools

int main(int argc, char **argv) {
  return tile::tools::runTool(
      argc, argv, "tile-compile",
      "Compiles a kernel. Give each parameter a type ('*fp16:16', i32) or a value.\n",
      tile::tools::compile);
}
