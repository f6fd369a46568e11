// A 128-bit hash of a list of strings.
#pragma once

#include <string>
#include <vector>

namespace tile {

/// In hexadecimal.
std::string digestOf(const std::vector<std::string_view> &parts);

} // namespace tile
