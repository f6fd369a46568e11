// What `Module::check` says of one kernel.
#pragma once

#include <cstdint>
#include <string>

namespace tile {

struct KernelSupport {
  enum Verdict : uint8_t {
    Supported,
    /// It uses a name that only host code could tell, or a module that was not found.
    NeedsValues,
    Unsupported,
  };

  std::string name;
  Verdict verdict = Supported;
  /// `file:line:column` of the first thing that stands in the way, or else of the kernel.
  std::string position;
  std::string reason;
};

} // namespace tile
