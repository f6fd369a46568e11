// Finds accesses of two programs to one address that nothing puts in order.
//
// Each release and acquire is an event that points at the events known to be before it, and an
// access is dated by the number of events so far. That graph is searched only when two accesses
// conflict, so a launch with many atomics pays little for them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace tile {

class RaceDetector {
public:
  struct Access {
    /// Counted with x fastest.
    uint64_t program = 0;
    uint32_t site = 0;
    /// `host::SimAccess` flags.
    uint32_t kind = 0;
  };
  struct Race {
    uint64_t address;
    Access earlier;
  };

  /// Takes an access that has just been made. `before` has the bytes that a write replaced.
  std::optional<Race> add(const Access &access, uint64_t address, uint32_t bytes,
                          const std::byte *before);

private:
  /// An access at a time, of which 0 is never.
  struct Dated {
    Access access;
    uint32_t time = 0;
  };

  /// What has been done to some bytes since a store last changed them.
  struct Cell {
    Dated store, update;
    /// The first read, and the last by another program. A store that changes nothing is one too.
    std::array<Dated, 2> reads;
    /// The event that a program comes after once it acquires here.
    uint32_t release = 0;
    /// Several programs have stored this value, so a reader may have seen any of them.
    bool isAgreed = false;
  };

  /// Its cells are as wide as the narrowest access so far.
  struct Page {
    static constexpr uint32_t bytes = 1024;
    std::vector<Cell> cells;
  };

  struct Event {
    uint64_t program;
    std::array<uint32_t, 2> causes;
  };

  struct Program {
    uint32_t lastAcquire = 0, lastAcquired = 0;
    /// For other programs, their latest event that has been found to be before this one's.
    std::unordered_map<uint64_t, uint32_t> known;
  };

  std::optional<Access> visit(Cell &cell, const Access &access, bool changes);
  void synchronize(Cell &cell, const Access &access);
  uint32_t addEvent(uint64_t program, uint32_t cause);
  bool isOrdered(const Dated &earlier, uint64_t program);

  std::unordered_map<uint64_t, Page> pages;
  std::unordered_map<uint64_t, Program> programs;
  /// The first stands for no event.
  std::vector<Event> events{1};
};

} // namespace tile
