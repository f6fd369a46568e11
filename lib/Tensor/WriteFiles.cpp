#include "tile/Tensor/HostTensor.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

namespace tile {

namespace fs = llvm::sys::fs;

void writeFiles(std::span<const std::pair<std::string, std::string>> files) {
  // Each is written beside its target, and all are renamed only once every one is complete.
  std::vector<std::pair<llvm::SmallString<128>, llvm::SmallString<128>>> renames;
  const llvm::scope_exit cleanUp([&] {
    for (const auto &[temporary, target] : renames)
      std::ignore = fs::remove(temporary);
  });
  auto check = [](const llvm::Twine &path, std::error_code error) {
    if (error)
      throw Error("cannot write '" + path.str() + "': " + error.message());
  };

  for (const auto &[path, contents] : files) {
    fs::file_status status;
    const bool exists = !fs::status(path, status);
    int descriptor = -1;
    if (exists && !fs::is_regular_file(status)) {
      // A device or a pipe must not be replaced.
      check(path, fs::openFileForWrite(path, descriptor));
    } else {
      llvm::SmallString<128> target(path), temporary;
      if (exists) {
        check(path, fs::access(path, fs::AccessMode::Write));
        check(path, fs::real_path(path, target));
      }
      fs::createUniquePath("%%%%%%%%", temporary, /*MakeAbsolute=*/false);
      temporary = (target + "." + temporary).str();
      check(path,
            fs::openFileForWrite(temporary, descriptor, fs::CD_CreateNew, fs::OF_None,
                                 exists ? status.permissions() : fs::all_read | fs::all_write));
      renames.emplace_back(temporary, target);
    }
    llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
    stream << contents;
    stream.close();
    const std::error_code error = stream.error();
    stream.clear_error();
    check(path, error);
  }
  for (const auto &[temporary, target] : renames)
    check(target, fs::rename(temporary, target));
}

} // namespace tile
