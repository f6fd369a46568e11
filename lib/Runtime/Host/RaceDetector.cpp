#include "RaceDetector.h"

#include "tile/Runtime/HostCalls.h"

#include <algorithm>
#include <bit>
#include <set>

namespace tile {

std::optional<RaceDetector::Race> RaceDetector::add(const Access &access, uint64_t address,
                                                    uint32_t bytes, const std::byte *before) {
  std::vector<Cell> &cells = pages[address / Page::bytes].cells;
  const uint32_t width = 1U << std::countr_zero(address | bytes);
  if (cells.size() < Page::bytes / width) {
    std::vector<Cell> finer(Page::bytes / width);
    for (size_t i = 0; !cells.empty() && i < finer.size(); ++i)
      finer[i] = cells[i * cells.size() / finer.size()];
    cells = std::move(finer);
  }

  const size_t step = Page::bytes / cells.size();
  for (size_t offset = 0; offset < bytes; offset += step) {
    const auto *now = std::bit_cast<const std::byte *>(address + offset);
    const size_t same = access.kind & host::Write
                            ? std::mismatch(now, now + step, before + offset).first - now
                            : step;
    if (const std::optional<Access> earlier =
            visit(cells[(address + offset) % Page::bytes / step], access, same < step))
      return Race{address + offset + same % step, *earlier};
  }
  return std::nullopt;
}

std::optional<RaceDetector::Access> RaceDetector::visit(Cell &cell, const Access &access,
                                                        bool changes) {
  const Dated now{access, static_cast<uint32_t>(events.size())};
  const bool signals = (access.kind & host::Polls) != 0, writes = (access.kind & host::Write) != 0;
  if (signals)
    synchronize(cell, access);
  // A volatile load, or an atomic that only looks.
  if (signals && !changes)
    return std::nullopt;

  auto conflicts = [&](const Dated &earlier) { return !isOrdered(earlier, access.program); };
  if ((changes || (!writes && !cell.isAgreed)) && conflicts(cell.store))
    return cell.store.access;
  if (!signals && (changes || !writes) && conflicts(cell.update))
    return cell.update.access;
  for (const Dated &read : cell.reads)
    if (changes && conflicts(read))
      return read.access;

  if (signals) {
    cell.update = now;
  } else if (changes) {
    cell = {.store = now};
  } else {
    cell.isAgreed |= writes && cell.store.access.program != access.program;
    cell.reads[cell.reads[0].time && cell.reads[0].access.program != access.program] = now;
  }
  return std::nullopt;
}

void RaceDetector::synchronize(Cell &cell, const Access &access) {
  // A flag that is polled with volatile loads may be set by a plain store.
  if (!(access.kind & host::Write) && !cell.release && cell.store.time)
    cell.release = addEvent(cell.store.access.program, 0);
  Program &own = programs[access.program];
  if (access.kind & host::Acquires && cell.release && cell.release != own.lastAcquired) {
    own.lastAcquire = addEvent(access.program, cell.release);
    own.lastAcquired = cell.release;
  }
  if (access.kind & host::Releases)
    cell.release = addEvent(access.program, cell.release);
}

uint32_t RaceDetector::addEvent(uint64_t program, uint32_t cause) {
  events.push_back({program, {cause, programs[program].lastAcquire}});
  return events.size() - 1;
}

bool RaceDetector::isOrdered(const Dated &earlier, uint64_t program) {
  if (!earlier.time || earlier.access.program == program)
    return true;
  Program &own = programs[program];
  // The latest first, since an event that is older than the access cannot order it.
  for (std::set<uint32_t, std::greater<>> pending = {own.lastAcquire};
       own.known[earlier.access.program] < earlier.time;) {
    if (pending.empty() || *pending.begin() < earlier.time)
      return false;
    const uint32_t number = pending.extract(pending.begin()).value();
    const Event &event = events[number];
    own.known[event.program] = std::max(own.known[event.program], number);
    pending.insert(event.causes.begin(), event.causes.end());
  }
  return true;
}

} // namespace tile
