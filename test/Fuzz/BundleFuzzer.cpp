// Bundles and manifests. A bundle's checksum would stop every change, so the input is what follows
// it. Its machine code is loaded and never run.
#include "Fuzz.h"
#include "Runtime/Host/HostCode.h"
#include "Runtime/TensorMaps.h"
#include "Storage/Digest.h"
#include "Storage/Records.h"

void tile::fuzzing::fuzz(std::string_view input) {
  if (input.starts_with("{\"file\""))
    return (void)toText(parseManifestLine(input));

  // The JSON ends at the first zero byte, so that it can change its length.
  const std::string_view json = input.substr(0, input.find('\0'));
  const auto length = std::bit_cast<std::array<char, 8>>(uint64_t{json.size()});
  const std::string rest = std::string(length.data(), length.size()) + std::string(json) +
                           std::string(input.substr(std::min(json.size() + 1, input.size()))),
                    bytes = Archive().toBytes().substr(0, 16) + digestOf({rest}) + rest;
  const Module module = Module::fromBundle(bytes);
  for (const std::string &name : module.kernelNames())
    module.kernel(name);
  for (const std::string &name : module.pointwiseNames())
    module.pointwise(name);
  for (const CompiledKernel &code : Archive::fromBytes(bytes).code) {
    const std::vector<std::byte> packed(code.descriptor.packedBytes());
    for (const TensorMap &map : code.descriptor.tensorMaps)
      getShape(map, code.descriptor, packed.data());
    if (code.ptx.empty())
      loadHostCode(code);
  }
}
