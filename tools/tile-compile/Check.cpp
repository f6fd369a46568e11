#include "Check.h"

#include "tile/Compiler/Module.h"
#include "tile/Runtime/Error.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <set>

namespace tile::tools {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> findSources(const std::vector<std::string> &paths) {
  std::set<fs::path> files;
  for (const fs::path path : paths) {
    if (!fs::is_directory(fs::status(path))) {
      files.insert(path);
      continue;
    }
    for (const fs::directory_entry &entry :
         fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied))
      if (entry.is_regular_file() &&
          (entry.path().extension() == ".py" || entry.path().extension() == ".tile"))
        files.insert(entry.path());
  }
  return files;
}

void printRanked(std::ostream &out, const char *title,
                 const std::map<std::string, size_t> &counts) {
  std::multimap<size_t, std::string, std::greater<>> ranked;
  for (const auto &[reason, count] : counts)
    ranked.emplace(count, reason);
  if (!ranked.empty())
    out << "\n" << title << "\n";
  for (const auto &[count, reason] : ranked)
    out << std::setw(6) << count << "  " << reason << "\n";
}

} // namespace

bool checkPaths(const std::vector<std::string> &paths, const SourceOptions &options,
                std::ostream &out) {
  constexpr std::array words = {"supported", "needs -D or -I", "not supported"};
  std::array<size_t, words.size()> kernels{};
  std::array<std::map<std::string, size_t>, words.size()> reasons;
  size_t unread = 0;
  for (const fs::path &file : findSources(paths)) {
    try {
      for (const KernelSupport &kernel : Module::fromFile(file, options).check()) {
        ++kernels[kernel.verdict];
        ++reasons[kernel.verdict][kernel.reason];
        out << file.string() << ": " << kernel.name << ": " << words[kernel.verdict];
        if (kernel.verdict != KernelSupport::Supported)
          out << ": " << kernel.position << ": " << kernel.reason;
        out << "\n";
      }
    } catch (const Error &error) {
      ++unread;
      out << file.string() << ": cannot be checked: " << error.what() << "\n";
    }
  }
  printRanked(out, "What is not supported, by kernels:", reasons[KernelSupport::Unsupported]);
  printRanked(out, "What needs -D or -I, by kernels:", reasons[KernelSupport::NeedsValues]);
  out << "\nsupported: " << kernels[KernelSupport::Supported]
      << ", need -D or -I: " << kernels[KernelSupport::NeedsValues]
      << ", not supported: " << kernels[KernelSupport::Unsupported]
      << (unread ? ", files not checked: " + std::to_string(unread) : "") << "\n";
  return unread + kernels[KernelSupport::Unsupported] == 0;
}

} // namespace tile::tools
