// What the front end needs to know that the source does not say.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tile {

struct SourceOptions {
  /// Package roots, searched after the file's own folder.
  std::vector<std::string> importPaths;
  /// Values, as source text, for what only host code could tell. A key is a name or a dotted name;
  /// the name of a host function fixes the result of calling it.
  std::map<std::string, std::string, std::less<>> defines;
  /// Receives warnings and the output of `static_print`. By default they go to standard error.
  std::function<void(const std::string &)> log;
  /// Receives each stage of a compile with its seconds, on the thread that ran it. It must not
  /// throw.
  std::function<void(std::string_view stage, double seconds)> timer;
};

} // namespace tile
