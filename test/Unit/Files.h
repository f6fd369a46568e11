// A folder for one test, which also holds its cache.
#pragma once

#include "Devices.h"

#include <filesystem>
#include <fstream>

namespace tile::test {

namespace fs = std::filesystem;

inline const std::string imports = "import triton\nimport triton.language as tl\n";

class Scratch {
public:
  Scratch() {
    std::string pattern = testing::TempDir() + "tile-XXXXXX";
    path = mkdtemp(pattern.data());
    setCacheOptions({cache()});
  }
  ~Scratch() {
    setCacheOptions(before);
    recordManifest("");
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

  fs::path cache() const { return path / "cache"; }
  std::string write(const std::string &name, const std::string &text) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name) << text;
    return path / name;
  }
  std::string read(const std::string &name) const {
    std::ifstream file(path / name);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  fs::path path;

private:
  const CacheOptions before = getCacheOptions();
};

/// Options that count how often machine code is generated.
inline SourceOptions countingCompiles(std::atomic<int> &count) {
  return {.timer = [&count](std::string_view stage, double) {
    count += stage == "generate code" ? 1 : 0;
  }};
}

} // namespace tile::test
