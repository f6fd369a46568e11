// The functions that code compiled for `cpu` and `sim` calls in the runtime.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tile::host {

/// The entry point on `cpu`: runs the programs from `begin` to `end`, counted with x fastest.
using CpuEntry = void (*)(const std::byte *packed, int64_t begin, int64_t end, std::byte *scratch);

/// What a GPU thread reads from its special registers.
struct SimRegisters {
  std::array<uint32_t, 3> threadId, blockDim, blockId, gridDim;
  std::byte *sharedMemory;
};

/// The entry point on `sim`: runs one GPU thread.
using SimEntry = void (*)(const std::byte *packed, const SimRegisters *registers);

/// The kinds of access that `simAccess` tells apart.
enum SimAccess : uint8_t { Write = 1, Shared = 2, Polls = 4 };

/// Ends the calling program. It does not return.
void failAssertion(uint32_t site, uint32_t x, uint32_t y, uint32_t z);
/// Checks an access before it is made, and lets other threads run if it polls.
void simAccess(uint64_t address, uint32_t bytes, uint32_t kind, uint32_t site);
/// Waits for all threads of the program.
void simBarrier(uint32_t site);
/// Returns the value that lane `source` of the program's warp passed.
uint32_t simShuffle(uint32_t value, uint32_t source, uint32_t site);

} // namespace tile::host
