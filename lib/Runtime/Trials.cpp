#include "Trials.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <future>

#include <unistd.h>

namespace tile {

void Trials::add(const std::function<std::span<const Argument>()> &makeArguments) {
  Candidate &candidate = candidates.emplace_back();
  try {
    candidate.launch =
        std::make_unique<VariantTable::Launch>(variants, grid, makeArguments(), placement);
  } catch (const Error &) {
    candidate.failure = std::current_exception();
  }
}

void Trials::compile(Candidate &candidate) {
  try {
    if (!candidate.failure)
      candidate.executable = &candidate.launch->findExecutable();
  } catch (const Error &) {
    candidate.failure = std::current_exception();
  }
}

Trials::Result Trials::takeFirst(Basis basis) {
  for (size_t i = 0; i < candidates.size(); ++i)
    if (compile(candidates[i]); !candidates[i].failure)
      return {i, basis};
  std::rethrow_exception(candidates.front().failure);
}

Trials::Result Trials::run(Backend &device) {
  if (device.isCapturing(placement.stream))
    return takeFirst(Postponed);
  if (device.target().kind == DeviceKind::Sim)
    return takeFirst(Untimed);
  compileAll();

  std::vector<Argument> written;
  bool canRestore = true;
  for (const Candidate &candidate : candidates) {
    if (candidate.failure)
      continue;
    canRestore &= !candidate.executable->descriptor.makesPointers;
    for (const Argument &buffer : candidate.launch->writtenBuffers()) {
      canRestore &= buffer.kind == Argument::Kind::Buffer;
      if (std::ranges::none_of(written, [&](const Argument &one) {
            return one.bits == buffer.bits && one.bytes == buffer.bytes;
          }))
        written.push_back(buffer);
    }
  }
  if (canRestore)
    return timeAll(device, written);
  showProgress(nullptr, 0);
  variants.source->warn("kernel '" + variants.source->name +
                        "' takes its first config untimed: it may write through pointers with no "
                        "extent, so what a trial changes could not be put back");
  return takeFirst(Untimed);
}

/// The threads end here, so the host is free to fork afterwards.
void Trials::compileAll() {
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t i = next++; i < candidates.size(); i = next++) {
      showProgress("compiling", i);
      compile(candidates[i]);
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 <
         std::min<size_t>(candidates.size(), std::thread::hardware_concurrency()))
    helpers.push_back(std::async(work));
  work();
  for (std::future<void> &helper : helpers)
    helper.get();
}

Trials::Result Trials::timeAll(Backend &device, const std::vector<Argument> &written) {
  const Stream stream = placement.stream;
  std::vector<std::shared_ptr<void>> copies;
  for (const Argument &buffer : written) {
    copies.push_back(device.allocateOn(stream, std::max<size_t>(buffer.bytes, 1)));
    if (!copies.back()) {
      showProgress(nullptr, 0);
      variants.source->warn(
          "kernel '" + variants.source->name +
          "' takes its first config untimed: there is no memory to save its outputs in");
      return takeFirst(Untimed);
    }
    device.copy(copies.back().get(), std::bit_cast<void *>(buffer.bits), buffer.bytes, stream);
  }
  // Every trial starts from the caller's data, which may hold counters and locks.
  auto restore = [&] {
    for (size_t i = 0; i < written.size(); ++i)
      device.copy(std::bit_cast<void *>(written[i].bits), copies[i].get(), written[i].bytes,
                  stream);
  };

  constexpr int maxRounds = 20;
  constexpr double enoughSeconds = 0.02;
  std::vector<double> least(candidates.size(), HUGE_VAL);
  for (size_t i = 0; i < candidates.size(); ++i) {
    Candidate &candidate = candidates[i];
    showProgress("timing", i);
    double total = 0;
    for (int round = 0;
         !candidate.failure && round < maxRounds && (round < 2 || total < enoughSeconds); ++round) {
      try {
        const double seconds =
            device.time([&] { candidate.launch->run(*candidate.executable, stream); }, stream);
        least[i] = std::min(least[i], seconds);
        total += seconds;
      } catch (const Error &) {
        candidate.failure = std::current_exception();
        least[i] = HUGE_VAL;
      }
      restore();
    }
  }
  showProgress(nullptr, 0);
  const size_t best = std::ranges::min_element(least) - least.begin();
  return candidates[best].failure ? takeFirst(Untimed) : Result{best, Timed};
}

/// With no activity, it clears the line.
void Trials::showProgress(const char *activity, size_t done) const {
  if (!isatty(STDERR_FILENO))
    return;
  if (activity)
    std::fprintf(stderr, "\r\33[Ktile: tuning %s: %s %zu of %zu", variants.source->name.c_str(),
                 activity, done + 1, candidates.size());
  else
    std::fputs("\r\33[K", stderr);
}

} // namespace tile
