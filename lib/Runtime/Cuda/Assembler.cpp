// PTX to cubin, in process.
//
// The driver's linker and nvJitLink both assemble relocatable code, which takes more registers and
// ignores `setmaxnreg`. So the first choice is the PTX Compiler API, which the driver's own PTX
// compiler exports, and which assembles a whole program as loading the PTX would.
#include "CudaBackend.h"

#include <dlfcn.h>

namespace tile {
namespace {

/// A library whose functions share a prefix, and return 0 for success.
class Library {
public:
  Library(const char *file, std::string prefix)
      : handle(dlopen(file, RTLD_NOW | RTLD_LOCAL)), prefix(std::move(prefix)) {}

  explicit operator bool() const { return handle && dlsym(handle, (prefix + "Create").c_str()); }

  template <typename... Arguments> int call(const std::string &name, Arguments... arguments) const {
    void *symbol = dlsym(handle, (prefix + name).c_str());
    if (!symbol)
      throw Error("the assembler's library has no " + prefix + name);
    return reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...);
  }

  std::shared_ptr<void> own(void *job) const {
    return {job, [this](void *owned) { call("Destroy", &owned); }};
  }

  std::string fetch(void *job, const std::string &what) const {
    size_t size = 0;
    call("Get" + what + "Size", job, &size);
    // The size of a log may leave out its terminator.
    std::string bytes(size + 1, '\0');
    call("Get" + what, job, bytes.data());
    bytes.pop_back();
    return bytes;
  }

  [[noreturn]] void fail(void *job) const {
    const std::string log = fetch(job, "ErrorLog");
    throw Error("cannot assemble the kernel: " + log.substr(0, log.find('\0')));
  }

private:
  void *handle;
  std::string prefix;
};

const Library &getPtxCompiler() {
  static const Library library("libnvidia-ptxjitcompiler.so.1", "nvPTXCompiler");
  return library;
}

bool needsOwnArch(const std::string &ptx) { return ptx.find("\n.target sm_90a") != ptx.npos; }

std::string nameArch(const std::string &ptx, unsigned arch) {
  return "sm_" + std::to_string(arch) + (needsOwnArch(ptx) ? "a" : "");
}

/// The cubin, or what the assembler has to say of it.
enum class Output : uint8_t { Cubin, Report };

std::string compile(const std::string &ptx, unsigned arch, Output output) {
  const Library &library = getPtxCompiler();
  const std::string flag = "--gpu-name=" + nameArch(ptx, arch);
  std::array options = {flag.c_str(),
                        output == Output::Report ? "--verbose" : "--generate-line-info"};
  void *job = nullptr;
  if (library.call("Create", &job, ptx.size(), ptx.c_str()) != 0)
    throw Error("the driver's PTX compiler cannot start");
  const std::shared_ptr<void> owner = library.own(job);
  if (library.call("Compile", job, int{options.size()}, options.data()) != 0)
    library.fail(job);
  return library.fetch(job, output == Output::Report ? "InfoLog" : "CompiledProgram");
}

std::string link(const Library &library, const std::string &ptx, unsigned arch, Output output) {
  const std::string flag = "-arch=" + nameArch(ptx, arch);
  std::array options = {flag.c_str(), output == Output::Report ? "-verbose" : "-lineinfo"};
  void *job = nullptr;
  if (library.call("Create", &job, uint32_t{options.size()}, options.data()) != 0)
    throw Error("nvJitLink does not support sm_" + std::to_string(arch));
  const std::shared_ptr<void> owner = library.own(job);
  constexpr int inputPtx = 2;
  if (library.call("AddData", job, inputPtx, ptx.c_str(), ptx.size() + 1, "kernel") != 0 ||
      library.call("Complete", job) != 0)
    library.fail(job);
  return library.fetch(job, output == Output::Report ? "InfoLog" : "LinkedCubin");
}

std::string assembleWithAny(const std::string &ptx, unsigned arch, Output output) {
  if (getPtxCompiler())
    return compile(ptx, arch, output);
  if (ptx.find("setmaxnreg") != std::string::npos)
    throw NoAssembler("this kernel moves registers between its warps, which only the CUDA driver's "
                      "PTX compiler assembles, and that is not installed");
  for (const char *name : {"libnvJitLink.so.13", "libnvJitLink.so.12"})
    if (const Library library(name, "nvJitLink"); library)
      return link(library, ptx, arch, output);
  throw NoAssembler("a cubin needs an assembler, but neither the CUDA driver's PTX compiler nor "
                    "libnvJitLink is installed");
}

} // namespace

std::string cuda::CudaBackend::assembler() const { return "driver " + std::to_string(api.version); }
std::string cuda::CudaBackend::assemble(const std::string &ptx) {
  return getPtxCompiler() ? compile(ptx, arch, Output::Cubin) : "";
}

std::string assemblePtx(const std::string &ptx, unsigned arch) {
  return assembleWithAny(ptx, arch, Output::Cubin);
}

size_t countSpilledBytes(const std::string &ptx, unsigned arch) {
  const std::string report = assembleWithAny(ptx, arch, Output::Report);
  const size_t end = report.find(" bytes spill stores");
  return end == std::string::npos ? 0 : std::stoul(report.substr(report.rfind(' ', end - 1) + 1));
}

} // namespace tile
