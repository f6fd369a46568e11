// A call and all the terms that it uses, as one launch.
#pragma once

#include "Step.h"

namespace tile {

/// A launch that is ready to go.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small vector cannot outgrow it.
struct Plan {
  void launch(Stream stream) const {
    kernel->launch(programs, {arguments.data(), arguments.size()}, {device, stream});
  }

  /// Which tensor an argument points into.
  struct Address {
    size_t argument;
    const Tensor *tensor;
  };

  /// It lives as long as the functions of the call.
  const Kernel *kernel = nullptr;
  std::optional<Device> device;
  int64_t programs = 0;
  Small<Argument, 24> arguments;
  Small<Address> addresses;
};

/// `General` is slow, and serves any shapes and strides. A bundle has it for each call that it has.
enum class Pattern : uint8_t { Own, General };

class Fusion {
public:
  /// Refuses outputs that overlap anything but the very elements that they are computed from.
  Fusion(const Step &root, std::span<const Tensor> outputs, Pattern pattern = Pattern::Own);

  /// `outputs` has all of them, and they are not empty. Nothing if the general pattern
  /// has too few dimensions or parameters for the call.
  std::optional<Plan> plan(std::span<const Tensor> outputs) const;

  const Pattern pattern;
  /// Each after those that it uses, so the root is last.
  Small<const Step *, 4> steps;
  /// The tensors that are loaded, each once; in the general pattern, once for each use.
  Small<const Tensor *> loaded;

private:
  void visit(const Step &step);

  size_t values = 0;
};

} // namespace tile
