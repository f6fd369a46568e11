"""The clocks. Each gives the median seconds of contenders that take turns."""

import functools
import random
import statistics
import time
from collections.abc import Callable

import torch

Times = dict[str, float]
# Runs something so many times, and gives the seconds that this took.
Timer = Callable[[int], float]


@functools.cache
def cache_filler() -> torch.Tensor:
    return torch.empty(2**28, dtype=torch.int8, device="cuda")


def time_on_gpu(
    launches: dict[str, Callable[[], object]], rounds: int, prepare: Callable[[], None] = lambda: None
) -> Times:
    """Medians, as Triton's `do_bench` takes them, with L2 flushed. The contenders take turns."""
    events = {
        name: [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(rounds)]
        for name in launches
    }
    for launch in launches.values():
        prepare()
        launch()
    for turn in range(rounds):
        for name, launch in random.sample(list(launches.items()), len(launches)):
            prepare()
            cache_filler().zero_()
            cache_filler().zero_()
            events[name][turn][0].record()
            launch()
            events[name][turn][1].record()
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(end) for start, end in pairs) / 1e3
        for name, pairs in events.items()
    }


def repeat(action: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        action()
    return time.perf_counter() - start


def time_on_cpu(timers: dict[str, Timer]) -> Times:
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(3):
        for name, timer in timers.items():
            count = max(1, int(0.01 * 3 / timer(3)))
            samples[name] += [timer(count) / count for _ in range(3)]
    return {name: statistics.median(values) for name, values in samples.items()}


def time_launches(timers: dict[str, Timer]) -> Times:
    """The host's cost of a launch, in batches too short to fill the GPU's queue."""
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(41):
        for name, timer in timers.items():
            torch.cuda.synchronize()
            samples[name].append(timer(300) / 300)
    return {name: statistics.median(values) for name, values in samples.items()}
