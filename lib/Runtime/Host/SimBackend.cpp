// The simulator as a device.
#include "HostCode.h"
#include "Simulator.h"

#include <cstring>

namespace tile {
namespace {

/// Few, so that small test grids already put several programs in a block.
constexpr unsigned simulatedMultiprocessors = 1;

class SimExecutable final : public Executable {
public:
  explicit SimExecutable(const CompiledKernel &kernel)
      : Executable(kernel.descriptor), code(loadHostCode(kernel)) {}

  void launch(const LaunchRequest &request) const override {
    size_t workspaceBytes = descriptor.workspaceBytes
                                ? descriptor.workspaceBytes *
                                      std::min(request.grid[0], programsPerWorkspace(descriptor))
                                : 0;
    Buffer workspace = Buffer::allocate(Device::sim(), DType::U8, workspaceBytes);
    HiddenArguments hidden = hiddenArgumentsFor(request.grid);
    hidden.workspace = std::bit_cast<uint64_t>(workspace.data());

    RaceDetector races;
    // Programs that take turns in one block could not be told apart.
    const unsigned persistentBlocks = request.isChecked ? ~0U >> 1 : 2;
    forEachBlockLaunch(
        descriptor, request.grid, simulatedMultiprocessors, persistentBlocks,
        [&](const BlockLaunch &part) {
          hidden.firstProgram = part.firstProgram;
          std::memcpy(request.packed + descriptor.hiddenOffset, &hidden, sizeof hidden);
          Simulation(descriptor, reinterpret_cast<host::SimEntry>(code.get()), request, part,
                     {static_cast<std::byte *>(workspace.data()), workspaceBytes},
                     request.isChecked ? &races : nullptr)
              .run();
        });
  }

private:
  std::shared_ptr<void> code;
};

class SimBackend final : public HostBackend {
public:
  SimBackend() : HostBackend("sim") {}

  Target target() const override { return {DeviceKind::Sim, 90}; }
  std::unique_ptr<Executable> load(const CompiledKernel &kernel) override {
    return std::make_unique<SimExecutable>(kernel);
  }
};

} // namespace

Backend &simBackend() {
  static SimBackend backend;
  return backend;
}

} // namespace tile
