#include "Digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tile {

std::string digestOf(const std::vector<std::string_view> &parts) {
  std::vector<XXH128_canonical_t> hashes(parts.size());
  for (size_t i = 0; i < parts.size(); ++i)
    XXH128_canonicalFromHash(&hashes[i], XXH3_128bits(parts[i].data(), parts[i].size()));
  XXH128_canonical_t whole;
  XXH128_canonicalFromHash(&whole, XXH3_128bits(hashes.data(), hashes.size() * sizeof whole));
  std::string text;
  for (unsigned char byte : whole.digest)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

} // namespace tile
