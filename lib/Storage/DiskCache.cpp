#include "DiskCache.h"

#include "tile/Storage/Cache.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <random>
#include <utility>

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tile {
namespace {

/// Only files with this ending are ever removed.
constexpr std::string_view suffix = ".tilecache";

std::mutex optionsMutex;

CacheOptions &currentOptions() {
  static CacheOptions options([]() -> CacheOptions {
    if (const char *own = secure_getenv("TILE_CACHE_DIR"))
      return {own};
    for (auto [name, rest] :
         {std::pair("XDG_CACHE_HOME", "/tile"), std::pair("HOME", "/.cache/tile")})
      if (const char *base = secure_getenv(name); base && *base == '/' && access(base, F_OK) == 0)
        return {base + std::string(rest)};
    return {};
  }());
  return options;
}

/// An open file or directory that no other user can write to, or nothing. An entry holds code that
/// will be run.
class Trusted {
public:
  Trusted(int folder, const std::string &name, int flags)
      : descriptor(openat(folder, name.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0600)) {
    if (descriptor >= 0 &&
        (fstat(descriptor, &status) != 0 || status.st_mode & (S_IWGRP | S_IWOTH) ||
         (status.st_uid != geteuid() && status.st_uid != 0)))
      close(std::exchange(descriptor, -1));
  }
  ~Trusted() {
    if (descriptor >= 0)
      close(descriptor);
  }
  Trusted(const Trusted &) = delete;
  Trusted &operator=(const Trusted &) = delete;

  explicit operator bool() const { return descriptor >= 0; }

  int descriptor;
  struct stat status{};
};

/// Removes the entries that were used longest ago, and returns the bytes that are left.
uint64_t evict(const Trusted &folder, uint64_t keptBytes) {
  std::vector<std::tuple<time_t, long, std::string, uint64_t>> entries;
  uint64_t total = 0;
  const std::unique_ptr<DIR, int (*)(DIR *)> listing(
      fdopendir(openat(folder.descriptor, ".", O_DIRECTORY | O_CLOEXEC)), closedir);
  while (const dirent *entry = listing ? readdir(listing.get()) : nullptr) {
    struct stat status{};
    if (std::string_view(entry->d_name).ends_with(suffix) &&
        fstatat(folder.descriptor, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, entry->d_name,
                           status.st_size);
      total += status.st_size;
    }
  }
  std::ranges::sort(entries);
  for (const auto &[seconds, nanoseconds, name, bytes] : entries)
    if (total > keptBytes && unlinkat(folder.descriptor, name.c_str(), 0) == 0)
      total -= bytes;
  return total;
}

/// A file counts the bytes, so that a write need not list the directory. It is raised before the
/// write, so a process that is killed can only leave it too high, which the next eviction mends.
bool makeRoom(const Trusted &folder, uint64_t bytes, uint64_t maxBytes) {
  const Trusted counter(folder.descriptor, "tilecache.size", O_RDWR | O_CREAT | O_NOFOLLOW);
  if (!counter || bytes > maxBytes)
    return false;
  // Without the lock the count is only less exact, so a stopped process is not waited for.
  flock(counter.descriptor, LOCK_EX | LOCK_NB);
  uint64_t total = 0;
  if (pread(counter.descriptor, &total, sizeof total, 0) != sizeof total ||
      total > maxBytes - bytes)
    total = evict(folder, (maxBytes - bytes) / 8 * 7);
  total += bytes;
  return pwrite(counter.descriptor, &total, sizeof total, 0) == sizeof total;
}

} // namespace

CacheOptions getCacheOptions() {
  const std::scoped_lock lock(optionsMutex);
  return currentOptions();
}

void setCacheOptions(CacheOptions options) {
  const std::scoped_lock lock(optionsMutex);
  currentOptions() = std::move(options);
}

bool isCacheOn() { return !getCacheOptions().directory.empty(); }

std::optional<Archive> readCache(const std::string &key) {
  const Trusted folder(AT_FDCWD, getCacheOptions().directory, O_DIRECTORY);
  const Trusted file(folder.descriptor, key + std::string(suffix), O_RDONLY | O_NOFOLLOW);
  constexpr off_t maxEntryBytes = 1 << 28;
  if (!file || file.status.st_size > maxEntryBytes)
    return std::nullopt;
  std::string bytes(file.status.st_size, '\0');
  if (read(file.descriptor, bytes.data(), bytes.size()) != file.status.st_size)
    return std::nullopt;
  futimens(file.descriptor, nullptr);
  try {
    Archive entry = Archive::fromBytes(bytes);
    return entry.key == key ? std::optional(std::move(entry)) : std::nullopt;
  } catch (const Error &) {
    return std::nullopt;
  }
}

void writeCache(const std::string &key, Archive entry) {
  const CacheOptions options = getCacheOptions();
  entry.key = key;
  const std::string bytes = entry.toBytes();
  std::filesystem::path path;
  for (const std::filesystem::path &part : std::filesystem::path(options.directory))
    mkdir((path /= part).c_str(), 0700);
  const Trusted folder(AT_FDCWD, options.directory, O_DIRECTORY);
  // A write past this limit would end the host with a signal.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (!folder || bytes.size() > limit.rlim_cur || !makeRoom(folder, bytes.size(), options.maxBytes))
    return;

  const std::string temporary =
      key + "." + std::to_string(std::random_device()()) + std::string(suffix);
  const Trusted file(folder.descriptor, temporary, O_WRONLY | O_CREAT | O_EXCL);
  if (file &&
      (write(file.descriptor, bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size()) ||
       renameat(folder.descriptor, temporary.c_str(), folder.descriptor,
                (key + std::string(suffix)).c_str()) != 0))
    unlinkat(folder.descriptor, temporary.c_str(), 0);
}

} // namespace tile
