// What libtile-runtime has in place of the compiler.
#include "ModuleSource.h"
#include "Operators/ScalarFunction.h"

namespace tile {

std::shared_ptr<ModuleSource> openSource(const std::string &path, std::optional<std::string_view>,
                                         SourceOptions) { // NOLINT(performance-*)
  throw Error("cannot read '" + path +
              "': libtile-runtime has no compiler; load a bundle, or link libtile");
}

std::string makeBundle(std::string_view, std::span<const Target>, const std::string &) {
  throw Error("cannot make a bundle: libtile-runtime has no compiler");
}

Pointwise loadBuiltinFunction(std::string_view name) { return loadBundledBuiltin(name); }

} // namespace tile
