// NVIDIA's math library, which is embedded if the build found it and looked for at run time
// otherwise.
#include "Llvm.h"
#include "tile/Target/Ptx.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Transforms/IPO/Internalize.h"

// The assembler defines these.
// NOLINTNEXTLINE(modernize-avoid-c-arrays, readability-identifier-naming)
extern "C" const char tile_libdevice_begin[], tile_libdevice_end[];

namespace tile::ir {

static StringRef getEmbedded() {
  return {tile_libdevice_begin,
          static_cast<size_t>(&tile_libdevice_end[0] - &tile_libdevice_begin[0])};
}

/// Nothing for the embedded one.
static std::optional<std::string> findLibdevice() {
  if (std::optional<std::string> chosen = llvm::sys::Process::GetEnv("TILE_LIBDEVICE");
      chosen || !getEmbedded().empty())
    return chosen;
  return llvm::sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") +
         "/nvvm/libdevice/libdevice.10.bc";
}

std::string describeLibdevice() {
  const std::optional<std::string> path = findLibdevice();
  llvm::sys::fs::file_status status;
  if (!path || llvm::sys::fs::status(*path, status))
    return path.value_or("embedded");
  return llvm::formatv("{0} {1} {2}", *path, status.getSize(),
                       status.getLastModificationTime().time_since_epoch().count());
}

static std::unique_ptr<llvm::MemoryBuffer> openLibdevice(StringRef neededFor) {
  const std::optional<std::string> found = findLibdevice();
  if (!found)
    return llvm::MemoryBuffer::getMemBuffer(getEmbedded(), "libdevice",
                                            /*RequiresNullTerminator=*/false);
  const std::string &path = *found;
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    throw Error("the kernel calls " + neededFor.str() + ", but libdevice cannot be read from '" +
                path + "': " + file.getError().message() +
                "; install the CUDA toolkit, or set TILE_LIBDEVICE to a libdevice.10.bc");
  return std::move(*file);
}

bool linkLibdevice(llvm::Module &module) {
  auto isWanted = [](const llvm::Function &function) {
    return function.isDeclaration() && function.getName().starts_with("__nv_");
  };
  auto wanted = llvm::find_if(module, isWanted);
  if (wanted == module.end())
    return false;

  // Only the bodies that are called are read.
  std::unique_ptr<llvm::Module> library = check(
      llvm::getOwningLazyBitcodeModule(openLibdevice(wanted->getName()), module.getContext()));
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  const bool failed = llvm::Linker::linkModules(
      module, std::move(library), llvm::Linker::LinkOnlyNeeded,
      [](llvm::Module &linked, const llvm::StringSet<> &added) {
        llvm::internalizeModule(linked, [&](const llvm::GlobalValue &value) {
          return !added.contains(value.getName());
        });
      });
  if (wanted = llvm::find_if(module, isWanted); failed || wanted != module.end())
    throw Error("this libdevice lacks a function that the kernel calls");
  module.addModuleFlag(llvm::Module::Override, "nvvm-reflect-prec-sqrt", 1);
  return true;
}

} // namespace tile::ir
