#include "Fuzz.h"

#include "Runtime/VariantTable.h"

namespace tile::fuzzing {
namespace {

/// The name or its first letter gives the type, so the fuzzer can change it.
CompileRequest::Parameter makeUpArgument(const std::string &name, const Parameter &parameter) {
  const auto letter = static_cast<unsigned char>(name.empty() ? 'x' : name.front());
  if (parameter.isConstexpr)
    return {Constant(int64_t{16} << letter % 3)};
  if (const std::optional<DType> named = parseDType(name.substr(0, name.find('_'))))
    return {ParameterType{*named, true}, {.multipleOf = 16}};
  if (std::string_view("hnmkswz").find(static_cast<char>(letter)) != std::string_view::npos)
    return {ParameterType{DType::I32}};
  const DType pointee = letter == 'x' || letter == 'o' ? DType::F32
                        : letter == 'a' || letter == 'b'
                            ? DType::F16
                            : allDTypes[letter % allDTypes.size()].dtype;
  return {ParameterType{pointee, true}, {.multipleOf = name.size() % 2 ? 16U : 1U}};
}

} // namespace

void compileKernels(const Module &module, size_t choice) {
  constexpr std::array<Target, 4> targets = {{{DeviceKind::Cuda, 90},
                                              {DeviceKind::Cuda, 80},
                                              {DeviceKind::Cpu, 3},
                                              {DeviceKind::Sim, 90}}};
  for (const std::string &name : module.kernelNames()) {
    const Kernel kernel = module.kernel(name);
    const KernelSource &source = *kernel.variantTable().source;
    CompileRequest request{.disjoint = (choice & 4) != 0,
                           .smallBuffers = (choice & 8) != 0,
                           .target = targets[choice % targets.size()]};
    for (size_t i = 0; i < source.parameters.size(); ++i)
      if (const Parameter &one = source.parameters[i]; !one.defaultValue && !one.type)
        request.parameters[source.parameterNames[i]] =
            makeUpArgument(source.parameterNames[i], one);
    // Most of the time would go to LLVM, which has no instrumentation.
    module.compile(name, request,
                   request.target.kind != DeviceKind::Cuda ? Stage::Llvm
                   : choice & 48                           ? Stage::Nvvm
                                                           : Stage::Ptx);
  }
}

} // namespace tile::fuzzing

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" TILE_API int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    tile::fuzzing::fuzz({data, size});
  } catch (const tile::Error &) { // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
