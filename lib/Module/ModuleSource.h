// What a `Module` is a handle to: source for the compiler, or a bundle.
#pragma once

#include "Storage/Records.h"
#include "tile/Compiler/Module.h"

namespace tile {

class ModuleSource {
public:
  explicit ModuleSource(std::string path) : path(std::move(path)) {}
  virtual ~ModuleSource() = default;

  virtual std::vector<std::string> kernelNames() = 0;
  virtual std::shared_ptr<const KernelSource> kernel(const std::string &name) = 0;
  virtual std::string compile(const std::string &kernel, const CompileRequest &request,
                              Stage stage) = 0;

  virtual std::vector<KernelSupport> check() {
    throw Error("only source can be checked, and '" + path + "' is none");
  }
  virtual std::vector<std::string> pointwiseNames() = 0;
  virtual bool isPointwise(std::string_view name) = 0;
  virtual Pointwise pointwise(const std::string &name, std::optional<PointwiseSchema> schema) = 0;

  virtual Constant evaluate(std::string_view expression) = 0;
  virtual Grid evaluateGrid(std::string_view expression, const Meta &meta) = 0;

  const std::string path;
};

std::shared_ptr<ModuleSource> openBundle(std::string_view bytes, const std::string &name);
/// A built-in function whose kernels are looked for in all bundles that have been opened.
Pointwise loadBundledBuiltin(std::string_view name);

/// libtile has this in its compiler, and libtile-runtime in NoCompiler.cpp. Without `text`, it
/// reads the file.
std::shared_ptr<ModuleSource>
openSource(const std::string &path, std::optional<std::string_view> text, SourceOptions options);

} // namespace tile
