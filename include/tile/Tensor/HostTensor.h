// Tensors in host memory, and the files that hold them.
#pragma once

#include "tile/Operators/Tensor.h"

namespace tile {

/// Elements in row-major order, unless `isColumnMajor` says otherwise.
struct TILE_API HostTensor {
  /// `x.npy`, `w.safetensors:KEY`, or `w.safetensors` if it holds one tensor. A `.npy` file in
  /// Fortran's order is put into row-major order, unless `keepsOrder`.
  static HostTensor load(const std::string &path, bool keepsOrder = false);
  /// The same from the file's bytes, in the file's order.
  static HostTensor parse(std::string_view bytes, const std::string &path);
  /// `zeros:f32:1000` or `randn:bf16:64x128`; also `ones` and `arange`. `seed` picks the random
  /// stream.
  static HostTensor generate(std::string_view description, uint64_t seed = 0);
  static HostTensor download(const Buffer &buffer, std::vector<int64_t> shape);
  /// Column-major if the tensor is, and row-major otherwise.
  static HostTensor download(const Tensor &tensor);
  /// The file that `load` would read.
  static std::string fileOf(const std::string &path);
  /// Whether the text is meant for `load`, and for `generate`.
  static bool namesFile(std::string_view text);
  static bool namesGenerator(std::string_view text);

  /// Of a complex tensor, the parts in turn.
  Buffer upload(Device device) const;
  Tensor toTensor(Device device) const;
  HostTensor toRowMajor() const;
  /// The bytes of a `.npy` file, or of a `.safetensors` file with one key, as `path` ends.
  std::string serialize(const std::string &path, const std::string &key) const;
  /// Nested lists, as Python prints them.
  std::string toString() const;

  ElementType elementType() const { return {dtype, isComplex}; }

  /// Of a complex tensor, that of each part.
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  std::vector<std::byte> data;
  bool isComplex = false, isColumnMajor = false;
};

/// Writes all of the files, each a path and its contents, or leaves them all as they were.
TILE_API void writeFiles(std::span<const std::pair<std::string, std::string>> files);

} // namespace tile
