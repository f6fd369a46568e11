// `.npy` and `.safetensors` files, and all that `tile-run` does with their contents.
#include "Fuzz.h"

#include <cstdlib>

void tile::fuzzing::fuzz(std::string_view input) {
  const std::string name = input.starts_with('\x93') ? "input.npy" : "input.safetensors";
  const HostTensor tensor = HostTensor::parse(input, name);
  const HostTensor copy = HostTensor::download(tensor.toTensor(Device::cpu()));
  copy.toString();
  if (HostTensor::parse(copy.serialize(name, "key"), name).toRowMajor().data !=
      tensor.toRowMajor().data)
    std::abort();
}
