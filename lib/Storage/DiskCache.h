// One file an entry. Nothing here fails: what cannot be read or trusted is a miss, and what cannot
// be written is dropped.
#pragma once

#include "Records.h"

namespace tile {

bool isCacheOn();
/// A key is a digest.
std::optional<Archive> readCache(const std::string &key);
void writeCache(const std::string &key, Archive entry);

} // namespace tile
