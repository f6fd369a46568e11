#include "Simulator.h"

#include <cstring>
#include <numeric>
#include <utility>

namespace tile {
namespace {

constexpr size_t stackBytes = size_t{128} << 10;
constexpr size_t usualResidentBlocks = 4;
/// When every resident thread only polls, more blocks are let in, up to this many threads. It is
/// fewer than a real GPU holds, so a kernel that counts on all its programs being resident is told.
constexpr size_t maxResidentThreads = 16384;
constexpr uint64_t idleRoundsPerNewBlock = 8;
/// Turns in which threads only polled, after which the launch counts as deadlocked.
constexpr uint64_t maxIdleTurns = 50'000'000;

bool contains(uint64_t start, size_t extent, uint64_t address, uint32_t bytes) {
  return bytes <= extent && address - start <= extent - bytes;
}

std::string describeKind(uint32_t kind) {
  return !(kind & host::Write) ? "load" : kind & host::Polls ? "atomic" : "store";
}

uint64_t numberOf(std::array<uint32_t, 3> program, const Grid &grid) {
  return (program[2] * grid[1] + program[1]) * grid[0] + program[0];
}

std::array<uint32_t, 3> placeOf(uint64_t number, const Grid &grid) {
  return {static_cast<uint32_t>(number % grid[0]),
          static_cast<uint32_t>(number / grid[0] % grid[1]),
          static_cast<uint32_t>(number / grid[0] / grid[1])};
}

} // namespace

thread_local Simulation *Simulation::current = nullptr;

Simulation::Simulation(const LaunchDescriptor &kernel, host::SimEntry entry,
                       const LaunchRequest &request, const BlockLaunch &launch,
                       std::span<std::byte> workspace, RaceDetector *races)
    : kernel(kernel), entry(entry), request(request), launch(launch), workspace(workspace),
      races(races), checksBounds(!kernel.makesPointers),
      turnOrder(size_t{kernel.threadsPerProgram} * launch.programsPerBlock()) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i)
    if (request.arguments[i]->kind == Argument::Kind::Pointer)
      checksBounds = false;
  tensorMaps.resize(kernel.tensorMaps.size() * TensorMap::bytes);
  for (size_t i = 0; i < kernel.tensorMaps.size(); ++i) {
    const TensorMapShape shape = getShape(kernel.tensorMaps[i], kernel, request.packed);
    std::memcpy(&tensorMaps[i * TensorMap::bytes], &shape, sizeof shape);
  }
  std::iota(turnOrder.begin(), turnOrder.end(), 0);
  current = this;
}

Simulation::~Simulation() {
  // Boost would unwind a suspended fiber with an exception, which cannot pass generated code.
  isEnding = true;
  for (Fiber &fiber : fibers)
    std::move(fiber.self).resume();
}

void Simulation::run() {
  const uint64_t blocks = uint64_t{launch.blocks[0]} * launch.blocks[1] * launch.blocks[2];
  uint64_t idleRounds = 0, idleTurns = 0;
  while (admitted < blocks || !resident.empty()) {
    while (admitted < blocks && resident.size() < usualResidentBlocks)
      admitBlock();

    std::shuffle(turnOrder.begin(), turnOrder.end(), random);
    madeProgress = false;
    bool anyRan = false;
    for (Block &block : resident)
      anyRan |= runRound(block);
    if (!anyRan)
      reportStuckThread("divergent barrier: some threads of the program never reach it");
    resident.remove_if(
        [](const Block &block) { return std::ranges::all_of(block.threads, &Thread::done); });

    if (madeProgress || !kernel.waits) {
      idleRounds = idleTurns = 0;
      continue;
    }
    const size_t threads = resident.size() * turnOrder.size();
    if (++idleRounds % idleRoundsPerNewBlock == 0 && admitted < blocks &&
        threads < maxResidentThreads)
      admitBlock();
    idleTurns += threads;
    if (idleTurns > maxIdleTurns)
      reportStuckThread("deadlock: every resident program is waiting");
  }
}

void Simulation::admitBlock() {
  Block &block = resident.emplace_back();
  if (size_t bytes = size_t{kernel.sharedBytes} * launch.programsPerBlock()) {
    block.sharedMemory = simBackend().allocate(bytes);
    if (!block.sharedMemory)
      throw Error("cannot allocate the simulator's shared memory");
    // A NaN in every float type, so that reading unwritten memory shows.
    std::memset(block.sharedMemory.get(), 0xff, bytes);
  }

  host::SimRegisters registers{};
  registers.sharedMemory = static_cast<std::byte *>(block.sharedMemory.get());
  registers.tensorMaps = tensorMaps.data();
  uint64_t rest = admitted++;
  for (size_t axis = 0; axis < 3; ++axis) {
    registers.blockDim[axis] = launch.threads[axis];
    registers.gridDim[axis] = launch.blocks[axis];
    registers.blockId[axis] = rest % launch.blocks[axis];
    rest /= launch.blocks[axis];
  }

  const size_t warps = cdiv(kernel.threadsPerProgram, 32);
  block.programs.resize(launch.programsPerBlock());
  block.warps.resize(warps * launch.programsPerBlock());
  block.threads.reserve(turnOrder.size());
  for (uint32_t slot = 0; slot < launch.programsPerBlock(); ++slot) {
    registers.threadId[1] = slot % launch.threads[1];
    registers.threadId[2] = slot / launch.threads[1];
    for (uint32_t x = 0; x < kernel.threadsPerProgram; ++x) {
      registers.threadId[0] = x;
      block.threads.push_back(
          {registers, &block, &block.programs[slot], &block.warps[slot * warps + x / 32]});
    }
  }
}

bool Simulation::runRound(Block &block) {
  bool anyRan = false;
  for (uint32_t index : turnOrder) {
    Thread &thread = block.threads[index];
    if (thread.done || (thread.waitsAt && thread.waitsAt->generation < thread.waitsFor))
      continue;
    resume(thread);
    anyRan = true;
  }
  return anyRan;
}

void Simulation::resume(Thread &thread) {
  if (!thread.fiber)
    thread.fiber = takeFiber();
  Fiber &fiber = *thread.fiber;
  running = &thread;
  KernelExit::current = &fiber.exit;
  fiber.self = std::move(fiber.self).resume();

  settle();
  if (fiber.exit.fault.site)
    throw faultError(kernel, fiber.exit.fault);
  if (fault)
    throw SourceError(*fault);
  if (thread.done)
    idleFibers.push_back(&fiber);
}

Simulation::Fiber *Simulation::takeFiber() {
  if (!idleFibers.empty()) {
    Fiber *fiber = idleFibers.back();
    idleFibers.pop_back();
    return fiber;
  }
  Fiber *fiber = &fibers.emplace_back();
  fiber->self = {std::allocator_arg, boost::context::fixedsize_stack(stackBytes),
                 [this, fiber](boost::context::fiber &&scheduler) {
                   fiber->scheduler = std::move(scheduler);
                   while (!isEnding) {
                     Thread &thread = *running;
                     fiber->exit.run(entry, request.packed, &thread.registers);
                     if (isEnding)
                       break;
                     thread.done = madeProgress = true;
                     fiber->scheduler = std::move(fiber->scheduler).resume();
                   }
                   return std::move(fiber->scheduler);
                 }};
  return fiber;
}

void Simulation::yield() {
  Fiber &fiber = *running->fiber;
  fiber.scheduler = std::move(fiber.scheduler).resume();
  if (isEnding)
    fiber.exit.leave();
}

void Simulation::meet(Rendezvous &rendezvous, uint32_t threads, uint32_t site) {
  Thread &thread = *running;
  thread.site = site;
  if (rendezvous.arrived && rendezvous.site != site) {
    fault = errorAt(thread, "divergent barrier: other threads wait at " +
                                kernel.sites[rendezvous.site].position);
    yield();
  }
  rendezvous.site = site;
  thread.waitsAt = &rendezvous;
  thread.waitsFor = rendezvous.generation + 1;
  if (++rendezvous.arrived == threads) {
    rendezvous.arrived = 0;
    ++rendezvous.generation;
  }
  yield();
}

void Simulation::barrier(uint32_t team, uint32_t threads, uint32_t site) {
  meet(threads == kernel.threadsPerProgram ? *running->program
       : threads == 32                     ? *running->warp
                                           : running->block->named[team],
       threads, site);
}

void Simulation::mbarrier(host::SimMbarrierAction action, uint64_t address, uint32_t value,
                          uint32_t site) {
  access(address, sizeof(uint64_t), host::Write | host::Shared, site);
  Rendezvous &phases = running->block->named[address];
  if (action == host::SimMbarrierAction::Init) {
    phases = {.expected = value};
  } else if (action == host::SimMbarrierAction::Wait) {
    running->waitsAt = &phases;
    running->waitsFor = phases.generation + (phases.generation % 2 == value ? 1 : 0);
    yield();
  } else if (action == host::SimMbarrierAction::Expect) {
    phases.awaitedBytes += value;
  } else {
    phases.arrived += 1 + value;
    if (phases.arrived == phases.expected && phases.awaitedBytes == 0) {
      phases.arrived = 0;
      ++phases.generation;
    }
  }
}

const Simulation::Lanes &Simulation::gather(std::span<const uint32_t> words, uint32_t site) {
  Warp &warp = *running->warp;
  Lanes &lanes = warp.lanes[warp.generation % 2];
  std::ranges::copy(words, lanes[running->registers.threadId[0] % 32].begin());
  meet(warp, std::min(kernel.threadsPerProgram, 32U), site);
  return lanes;
}

void Simulation::access(uint64_t address, uint32_t bytes, uint32_t kind, uint32_t site,
                        uint32_t alignment) {
  settle();
  running->site = site;
  const bool isInside = isInBounds(address, bytes, kind);
  if (!fault && (!isInside || (address & ((alignment ? alignment : bytes) - 1)) != 0))
    fault = errorAt(*running,
                    (isInside ? "misaligned " : "out-of-bounds ") + describeKind(kind) + " of " +
                        std::to_string(bytes) + " bytes " +
                        (kind & host::Shared ? "in shared memory" : describeAddress(address)));
  madeProgress |= kind == host::Write;
  if (fault || kind & host::Polls)
    yield();
  if (races && !(kind & host::Shared) &&
      !contains(std::bit_cast<uint64_t>(workspace.data()), workspace.size(), address, bytes)) {
    pending = Pending{address, bytes, kind, site};
    std::memcpy(pending->before.data(), std::bit_cast<const void *>(address), bytes);
  }
}

void Simulation::settle() {
  const std::optional<Pending> made = std::exchange(pending, std::nullopt);
  if (!made)
    return;
  const std::optional<RaceDetector::Race> race =
      races->add({numberOf(programOf(*running), request.grid), made->site, made->kind},
                 made->address, made->bytes, made->before.data());
  if (!race)
    return;
  const Site &other = kernel.sites[race->earlier.site];
  fault = SourceError(
      runtimeError(kernel.sites[made->site],
                   "race: " + describeKind(made->kind) + " " + describeAddress(race->address),
                   programOf(*running))
          .what() +
      ("\n" + other.position + ": note: nothing orders it with this " +
       describeKind(race->earlier.kind) + ", in " +
       describeProgram(placeOf(race->earlier.program, request.grid)) + other.context));
}

bool Simulation::isInBounds(uint64_t address, uint32_t bytes, uint32_t kind) const {
  if (kind & host::Shared) {
    const host::SimRegisters &registers = running->registers;
    size_t slot = size_t{registers.threadId[2]} * registers.blockDim[1] + registers.threadId[1];
    return contains(std::bit_cast<uint64_t>(registers.sharedMemory) + slot * kernel.sharedBytes,
                    kernel.sharedBytes, address, bytes);
  }
  return !checksBounds ||
         contains(std::bit_cast<uint64_t>(workspace.data()), workspace.size(), address, bytes) ||
         std::any_of(request.arguments, request.arguments + kernel.parameters.size(),
                     [&](const Argument *buffer) {
                       return contains(buffer->bits, buffer->bytes, address, bytes);
                     });
}

std::string Simulation::describeAddress(uint64_t address) const {
  std::string description = "outside every buffer";
  uint64_t nearest = std::numeric_limits<uint64_t>::max();
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Argument &buffer = *request.arguments[i];
    uint64_t end = buffer.bits + buffer.bytes;
    uint64_t distance =
        address < buffer.bits ? buffer.bits - address : address - std::min(address, end);
    if (buffer.kind != Argument::Kind::Buffer || distance >= nearest)
      continue;
    nearest = distance;
    description = describePlace(kernel.parameters[i], static_cast<int64_t>(address - buffer.bits),
                                buffer.bytes);
  }
  return description;
}

/// For a persistent kernel, the first program of the block.
std::array<uint32_t, 3> Simulation::programOf(const Thread &thread) const {
  const host::SimRegisters &r = thread.registers;
  const std::array<uint32_t, 3> &first = launch.firstProgram;
  if (kernel.isPersistent)
    return placeOf(r.blockId[0], request.grid);
  return {first[0] + r.blockId[0] * r.blockDim[1] + r.threadId[1],
          first[1] + r.blockId[1] * r.blockDim[2] + r.threadId[2], first[2] + r.blockId[2]};
}

SourceError Simulation::errorAt(const Thread &thread, const std::string &what) const {
  return runtimeError(kernel.sites[thread.site], what, programOf(thread));
}

void Simulation::reportStuckThread(const std::string &what) const {
  const std::vector<Thread> &threads = resident.front().threads;
  throw errorAt(*std::ranges::find(threads, false, &Thread::done), what);
}

void host::simAccess(uint64_t address, uint32_t bytes, uint32_t kind, uint32_t site) {
  Simulation::current->access(address, bytes, kind, site);
}
void host::simBarrier(uint32_t team, uint32_t threads, uint32_t site) {
  Simulation::current->barrier(team, threads, site);
}
void host::simMbarrier(uint32_t action, uint64_t address, uint32_t value, uint32_t site) {
  Simulation::current->mbarrier(static_cast<SimMbarrierAction>(action), address, value, site);
}
uint32_t host::simShuffle(uint32_t value, uint32_t source, uint32_t site) {
  const uint32_t width = std::min(Simulation::current->registers().blockDim[0], 32U);
  return Simulation::current->gather({&value, 1}, site)[source % width][0];
}

} // namespace tile
