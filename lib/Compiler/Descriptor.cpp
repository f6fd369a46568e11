#include "Descriptor.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace tile::ir {

void readGeometry(ModuleOp module, LaunchDescriptor &descriptor) {
  module.walk<WalkOrder::PreOrder>([&](FunctionOpInterface function) {
    if (!function->hasAttr(attr::workspaceBytes))
      return WalkResult::skip();
    descriptor.entry = function.getName();
    descriptor.threadsPerProgram = getInteger(function, attr::threads, 1);
    descriptor.maxProgramsPerBlock = getInteger(function, attr::programsPerBlock, 1);
    descriptor.sharedBytes = getInteger(function, attr::sharedBytes);
    descriptor.workspaceBytes = getInteger(function, attr::workspaceBytes);
    descriptor.isPersistent = function->hasAttr(attr::persistent);
    descriptor.tensorMaps = getTensorMaps(function);
    return WalkResult::interrupt();
  });
}

std::string toJson(const LaunchDescriptor &descriptor) {
  namespace json = llvm::json;
  json::Array parameters, maps, sites;
  for (const TensorMap &map : descriptor.tensorMaps)
    maps.push_back(json::Object{{"row_bytes", map.rowBytes},
                                {"rows", map.rows},
                                {"stride", map.stride},
                                {"stride_factors", map.strideFactors}});
  for (const LaunchDescriptor::Slot &slot : descriptor.parameters)
    parameters.push_back(
        json::Object{{"name", slot.name}, {"type", toString(slot.type)}, {"offset", slot.offset}});
  for (const Site &site : descriptor.sites)
    sites.push_back(json::Object{{"position", json::fixUTF8(site.position)},
                                 {"message", json::fixUTF8(site.message)}});
  return llvm::formatv("{0:2}\n", json::Value(json::Object{
                                      {"entry", descriptor.entry},
                                      {"parameters", std::move(parameters)},
                                      {"hidden_offset", descriptor.hiddenOffset},
                                      {"threads_per_program", descriptor.threadsPerProgram},
                                      {"max_programs_per_block", descriptor.maxProgramsPerBlock},
                                      {"is_persistent", descriptor.isPersistent},
                                      {"shared_bytes", descriptor.sharedBytes},
                                      {"workspace_bytes", descriptor.workspaceBytes},
                                      {"tensor_maps", std::move(maps)},
                                      {"assertions", std::move(sites)}}));
}

} // namespace tile::ir
