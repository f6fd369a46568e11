// A kernel with source: its variants come from the disk cache, or else from the compiler.
#pragma once

#include "Source.h"

namespace tile::ir {

class SourceKernel final : public KernelSource, public std::enable_shared_from_this<SourceKernel> {
public:
  SourceKernel(std::shared_ptr<Source> origin, std::string kernel);

  std::unique_ptr<TypedKernel> instantiate(const Signature &signature) const override;
  std::optional<size_t> recallTuning(const std::string &key) const override;
  void keepTuning(const std::string &key, size_t config) const override;
  void warn(const std::string &message) const override;

  /// A digest of the compiler, all the source that has been read, the kernel's name, and `detail`.
  std::string makeKey(std::string_view detail) const;

  const std::shared_ptr<Source> source;
  /// For the kernel of a pointwise call, what a bundle knows it by.
  std::string recipe;
};

} // namespace tile::ir
