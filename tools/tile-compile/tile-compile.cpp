// Compiles one variant of a kernel, and writes it out at any stage.
#include "CommandLine.h"

namespace tile::tools {
namespace {

struct Options : CommonOptions {
  cl::opt<Stage> stage{
      "emit", cl::Required, cl::desc("What to write"), cl::cat(category),
      cl::values(clEnumValN(Stage::Tile, "tile", "the tile dialect"),
                 clEnumValN(Stage::Gpu, "gpu", "per-thread IR"),
                 clEnumValN(Stage::Nvvm, "nvvm", "the LLVM and NVVM dialects"),
                 clEnumValN(Stage::Llvm, "llvm", "LLVM IR"), clEnumValN(Stage::Ptx, "ptx", "PTX"),
                 clEnumValN(Stage::Cubin, "cubin", "machine code"),
                 clEnumValN(Stage::Descriptor, "descriptor", "how to launch the code, as JSON"))};
  cl::opt<std::string> arch{"arch", cl::init("sm_90"), cl::value_desc("sm_NN|cpu"),
                            cl::desc("The target (default sm_90)"), cl::cat(category)};
  cl::opt<std::string> output{"o", cl::init("-"), cl::value_desc("OUT"),
                              cl::desc("The output file (default: standard output)"),
                              cl::cat(category)};
  cl::opt<bool> disjoint{"disjoint", cl::desc("Promise that no written buffer overlaps another"),
                         cl::cat(category)};
  cl::opt<bool> smallBuffers{"small-buffers", cl::desc("Promise that offsets fit in 32 bits"),
                             cl::cat(category)};
};

Target parseTarget(llvm::StringRef text) {
  Target target{text == "cpu" ? DeviceKind::Cpu : DeviceKind::Cuda};
  if (text != "cpu" &&
      (!text.starts_with("sm_") || text.drop_front(3).rtrim('a').getAsInteger(10, target.arch)))
    throw UsageError("--arch must be like sm_90, or cpu, but is '" + text.str() + "'");
  return target;
}

CompileRequest::Parameter parseParameter(const Module &module, llvm::StringRef text) {
  const auto [name, multiple] = text.split(':');
  const std::optional<ParameterType> type = parseParameterType(name);
  if (!type && text.starts_with("*"))
    throw Error("'" + name.str() + "' is no type; a pointer is spelled like '*fp16'");
  if (!type)
    return {module.evaluate(text)};
  ArgumentFacts facts;
  if (text.contains(':') && multiple.getAsInteger(10, facts.multipleOf))
    throw UsageError("expected a power of two after ':' in '" + text.str() + "'");
  return {*type, facts};
}

void compile(const Options &options) {
  const std::vector<Assignment> arguments =
      parseAssignments(options.arguments, "NAME=TYPE or NAME=VALUE");
  CompileRequest request{{},
                         {options.numWarps, options.numStages, !options.noContract},
                         options.disjoint,
                         options.smallBuffers,
                         parseTarget(options.arch)};
  const Module module = options.open();
  for (const auto &[name, value] : arguments)
    if (!request.parameters.emplace(name, parseParameter(module, value)).second)
      throw Error("argument '" + name + "' is given twice");

  const std::pair<std::string, std::string> result(
      options.output, module.compile(options.kernel, request, options.stage));
  if (options.output == "-") {
    std::cout << result.second;
    return;
  }
  options.refuseToOverwrite(options.output, options.file);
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
