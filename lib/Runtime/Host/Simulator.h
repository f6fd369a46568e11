// Runs per-thread GPU code on the host, one fiber for each GPU thread.
//
// A thread runs until it reaches a barrier or a shuffle, or polls memory. Threads take turns in a
// scrambled but fixed order, so a missing barrier gives a wrong result, and the same one each time.
#pragma once

#include "../BlockGeometry.h"
#include "../TensorMaps.h"
#include "HostBackend.h"
#include "RaceDetector.h"
#include "tile/Runtime/HostCalls.h"

#include <boost/context/fiber.hpp>

#include <list>
#include <map>
#include <random>

namespace tile {

/// One GPU launch.
class Simulation {
public:
  Simulation(const LaunchDescriptor &kernel, host::SimEntry entry, const LaunchRequest &request,
             const BlockLaunch &launch, std::span<std::byte> workspace, RaceDetector *races);
  ~Simulation();
  Simulation(const Simulation &) = delete;
  Simulation &operator=(const Simulation &) = delete;

  /// Throws at the first fault.
  void run();

  // Called by the running thread.
  /// `alignment` is `bytes` unless it is given.
  void access(uint64_t address, uint32_t bytes, uint32_t kind, uint32_t site,
              uint32_t alignment = 0);
  void barrier(uint32_t team, uint32_t threads, uint32_t site);
  void mbarrier(host::SimMbarrierAction action, uint64_t address, uint32_t value, uint32_t site);
  /// The words that each lane of the program's warp passed, until the caller's next `gather`.
  using Lanes = std::array<std::array<uint32_t, 6>, 32>;
  const Lanes &gather(std::span<const uint32_t> words, uint32_t site);
  const host::SimRegisters &registers() const { return running->registers; }

  static thread_local Simulation *current;

private:
  /// Threads that wait for each other: a program at a barrier, or its part of a warp at a shuffle.
  struct Rendezvous {
    uint32_t arrived = 0, site = 0;
    uint64_t generation = 0;
    /// The arrivals that end a phase of an mbarrier.
    uint32_t expected = 0;
    /// The bytes of boxes that its phase waits for too.
    uint32_t awaitedBytes = 0;
  };

  struct Warp : Rendezvous {
    /// Alternate generations use alternate rows, so a fast thread cannot overwrite a slow one's.
    std::array<Lanes, 2> lanes;
  };
  struct Block;

  /// A stack. Only a thread that has started and not finished holds one.
  struct Fiber {
    boost::context::fiber self, scheduler;
    KernelExit exit;
  };

  struct Thread {
    host::SimRegisters registers;
    Block *block;
    Rendezvous *program;
    Warp *warp;
    Fiber *fiber = nullptr;
    const Rendezvous *waitsAt = nullptr;
    uint64_t waitsFor = 0;
    uint32_t site = 0; ///< Where it last stopped.
    bool done = false;
  };

  struct Block {
    std::vector<Thread> threads;
    std::vector<Rendezvous> programs;
    std::vector<Warp> warps;
    /// The teams by their numbers, and the mbarriers by their addresses.
    std::map<uint64_t, Rendezvous> named;
    std::shared_ptr<void> sharedMemory;
  };

  void admitBlock();
  /// Gives each thread that can run one turn, and returns whether any could.
  bool runRound(Block &block);
  void resume(Thread &thread);
  Fiber *takeFiber();
  void yield();
  void meet(Rendezvous &rendezvous, uint32_t threads, uint32_t site);

  /// An access that the running thread has been cleared for.
  struct Pending {
    uint64_t address;
    uint32_t bytes, kind, site;
    std::array<std::byte, 16> before;
  };
  /// Hands that access to the race detector, once it has been made.
  void settle();

  std::array<uint32_t, 3> programOf(const Thread &thread) const;
  bool isInBounds(uint64_t address, uint32_t bytes, uint32_t kind) const;
  std::string describeAddress(uint64_t address) const;
  SourceError errorAt(const Thread &thread, const std::string &what) const;
  [[noreturn]] void reportStuckThread(const std::string &what) const;

  const LaunchDescriptor &kernel;
  host::SimEntry entry;
  const LaunchRequest &request;
  BlockLaunch launch;
  std::span<std::byte> workspace;
  /// May be null.
  RaceDetector *races;
  std::optional<Pending> pending;
  bool checksBounds;
  std::vector<std::byte> tensorMaps;

  uint64_t admitted = 0;
  std::list<Block> resident;
  std::vector<uint32_t> turnOrder;
  std::minstd_rand random;
  std::list<Fiber> fibers;
  std::vector<Fiber *> idleFibers;

  Thread *running = nullptr;
  /// Set by a plain store and by the end of a thread; polling alone is no progress.
  bool madeProgress = false;
  bool isEnding = false;
  std::optional<SourceError> fault;
};

} // namespace tile
