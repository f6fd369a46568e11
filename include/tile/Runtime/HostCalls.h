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
  const std::byte *tensorMaps;
};

/// The entry point on `sim`: runs one GPU thread.
using SimEntry = void (*)(const std::byte *packed, const SimRegisters *registers);

/// The kinds of access that `simAccess` tells apart.
enum SimAccess : uint8_t { Write = 1, Shared = 2, Polls = 4, Acquires = 8, Releases = 16 };

/// Ends the calling program. It does not return.
void failAssertion(uint32_t site, uint32_t x, uint32_t y, uint32_t z);
/// Takes the fields of a `FaultRecord`. The program goes on.
void reportAccess(uint32_t site, uint32_t x, uint32_t y, uint32_t z, uint64_t parameter,
                  int64_t offset, uint64_t extent);
/// Checks an access before it is made, and lets other threads run if it polls.
void simAccess(uint64_t address, uint32_t bytes, uint32_t kind, uint32_t site);
/// Waits for the `threads` of one team of the program. A team of 32 is the caller's warp.
void simBarrier(uint32_t team, uint32_t threads, uint32_t site);
/// Returns the value that lane `source` of the program's warp passed.
uint32_t simShuffle(uint32_t value, uint32_t source, uint32_t site);

/// In the order of `tile::ir::MbarrierAction`.
enum class SimMbarrierAction : uint8_t { Init, Arrive, ArriveLater, Wait, Expect };
/// The flags of `simWgmma`.
enum SimWgmma : uint8_t { RowsAreFast = 1, ColumnsAreFast = 2, TakesWords = 4 };

// These do what the `tile.thread_*` ops of the same names do, at once. `words` holds the op's
// registers in order, and gets its results in the place of the last ones. An element is a `DType`.
void simCopy(uint64_t target, uint64_t source, uint32_t bytes, uint32_t size, uint32_t site);
void simCopyBox(uint64_t target, uint64_t mbarrier, const void *map, uint32_t x, uint32_t y,
                uint32_t low, uint32_t high, uint32_t site);
void simMbarrier(uint32_t action, uint64_t address, uint32_t value, uint32_t site);
void simLoadMatrix(uint32_t *words, uint32_t count, uint32_t transposes, uint64_t address,
                   uint32_t site);
void simMma(uint32_t *words, uint32_t element, uint32_t site);
/// One step. `words` has room for 4 of `a`, which count only with `TakesWords`, and then the sums.
void simWgmma(uint32_t *words, uint32_t sums, uint32_t elementA, uint32_t elementB, uint64_t a,
              uint64_t b, uint32_t flags, uint32_t site);

} // namespace tile::host
