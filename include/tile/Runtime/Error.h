// The one exception type of the library, and the macro that exports its API.
#pragma once

#include <stdexcept>

#define TILE_API __attribute__((visibility("default")))

namespace tile {

/// Any failure. `what()` is ready to print; for a fault in a kernel's source it has the file, line,
/// column, the source line and the call chain.
class TILE_API Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// An error that points into source text. Its message already starts with `file:line:column`.
class TILE_API SourceError : public Error {
public:
  using Error::Error;
};

} // namespace tile
