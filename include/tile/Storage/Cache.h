// What outlives a process: the disk cache, and the manifest of a warm-up run.
#pragma once

#include "tile/Runtime/Error.h"

#include <cstdint>
#include <string>

namespace tile {

struct CacheOptions {
  /// Empty turns the cache off.
  std::string directory;
  uint64_t maxBytes = uint64_t{1} << 30;
};

/// At first the directory is `$TILE_CACHE_DIR`, or else `tile` in `$XDG_CACHE_HOME` or `~/.cache`.
TILE_API CacheOptions getCacheOptions();
TILE_API void setCacheOptions(CacheOptions options);

/// From now on, appends a line to the file for each variant that is loaded and each result of
/// tuning, unless the file has that line. An empty path ends the recording.
TILE_API void recordManifest(const std::string &path);

} // namespace tile
