"""Compiling, the disk cache, launching, and starting a process."""

import dataclasses
import functools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import triton
from cases import Case, documented_cases, fused_cases, matrix_cases, row_cases
from launchers import Bridge, TileLaunch, load_as_python, triton_launch
from timing import Timer, Times, repeat, time_launches, time_on_cpu

Row = tuple[str, Times]


def ordinary_cases() -> Iterator[Case]:
    yield from documented_cases(torch.float16, 1025)
    yield from fused_cases(torch.float16, 4096, on_gpu=True)
    for width in (1000, 4096):
        yield from row_cases(torch.float16, 8, width)
    yield from matrix_cases(torch.float16, 256, 1024)


def large_cases() -> Iterator[Case]:
    """Tiles of 32,768 elements, with Triton's default number of warps."""
    add, _, _, fix, _ = documented_cases(torch.float16, 32769)
    for case in (add, fix):
        yield dataclasses.replace(case, grid=(2,), arguments={**case.arguments, "BLOCK_SIZE": 32768})
    for width in (32000, 32768):
        for case in row_cases(torch.float16, 8, width):
            if case.kernel in ("softmax", "rms_norm"):
                yield dataclasses.replace(case, warps=(4,))


def compile_with_tile(bridge: Bridge, case: Case) -> tuple[float, float]:
    """The seconds from opening the source to its PTX, and to its first launch."""
    start = time.perf_counter()
    launch = TileLaunch(bridge, case, "cuda")
    launch()
    return launch.seconds_to_code(), time.perf_counter() - start


def compile_with_triton(case: Case) -> tuple[float, float]:
    kernel, reports = getattr(load_as_python(case.path), case.kernel), list[Any]()
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        triton.knobs.compilation.listener = lambda *, times, **_: reports.append(times)
        arguments = {"num_warps": case.warps[len(case.warps) // 2], **case.arguments}
        whole = repeat(functools.partial(kernel[case.grid], **arguments), 1)
    stages = [micros for name, micros in reports[0].lowering_stages if name != "cubin"]
    return (reports[0].ir_initialization + sum(stages)) / 1e6, whole


def time_compiles(bridge: Bridge, case: Case) -> list[Times]:
    """To PTX and to a launch, with both compilers warm and no cache."""
    runs = [(compile_with_tile(bridge, case), compile_with_triton(case)) for _ in range(3)]
    medians = [[statistics.median(run[who][stage] for run in runs) for who in (0, 1)] for stage in (0, 1)]
    return [{"tile": tile, "triton": peer} for tile, peer in medians]


@functools.cache
def measure_compiles(bridge: Bridge, is_large: bool, match: str) -> list[tuple[str, list[Times]]]:
    cases = large_cases() if is_large else ordinary_cases()
    return [(case.label, time_compiles(bridge, case)) for case in cases if re.search(match, case.label)]


def measure_cache(bridge: Bridge) -> Iterator[Row]:
    """From opening the source to a launch, on a hit."""
    with tempfile.TemporaryDirectory() as folder:
        bridge.call("benchSetCache", folder)
        for case in [
            case for case in ordinary_cases() if case.kernel in ("add_kernel", "dropout", "layer_norm")
        ]:
            yield (
                case.label,
                {"tile": statistics.median(compile_with_tile(bridge, case)[1] for _ in range(9))},
            )
        bridge.call("benchSetCache", "")


def measure_launches(bridge: Bridge, device: str) -> Iterator[Row]:
    streams = {"": 0, ", on a stream": torch.cuda.Stream().cuda_stream} if device == "cuda" else {"": 0}
    for where, stream in streams.items():
        for arguments in (4, 30):
            for api in ("C++", "C"):
                timers: dict[str, Timer] = {
                    "tile": functools.partial(bridge.api_launch, device, arguments, api == "C", stream)
                }
                if device == "cuda":
                    timers["driver"] = functools.partial(bridge.bare_launch, arguments, stream)
                yield (
                    f"{api}, {arguments} arguments{where}",
                    (time_launches if device == "cuda" else time_on_cpu)(timers),
                )
    if device == "cuda":
        add = next(documented_cases(torch.float16, 1025))
        yield (
            add.label,
            time_launches(
                {
                    "tile": TileLaunch(bridge, add, "cuda"),
                    "triton": functools.partial(repeat, triton_launch(add, 4)),
                }
            ),
        )


def measure_graphs(bridge: Bridge) -> Iterator[Row]:
    """One of 100 dependent launches in a CUDA graph."""
    for size in (1 << 10, 1 << 16, 1 << 20, 1 << 24):
        add = next(documented_cases(torch.float16, size))
        tile, peer = TileLaunch(bridge, add, "cuda"), triton_launch(add, 4)
        timers: dict[str, Timer] = {}
        launches: dict[str, Callable[[], object]] = {
            "tile": functools.partial(launch_on_current_stream, tile),
            "triton": peer,
        }
        for name, launch in launches.items():
            launch()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                repeat(launch, 100)
            timers[name] = functools.partial(replay, graph)
        yield add.label, {name: seconds / 100 for name, seconds in time_on_cpu(timers).items()}


def launch_on_current_stream(launch: TileLaunch) -> None:
    launch(1, torch.cuda.current_stream().cuda_stream)


def replay(graph: Any, count: int) -> float:
    start = time.perf_counter()
    repeat(graph.replay, count)
    torch.cuda.synchronize()
    return time.perf_counter() - start


FIRST_RESULT = """
import torch, triton, triton.language as tl
@triton.jit
def add(x, y, out, n, BLOCK_SIZE: tl.constexpr):
    i = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)
x, y, out = (torch.ones(3000).cuda() for _ in range(3))
add[(3,)](x, y, out, 3000, BLOCK_SIZE=1024)
print(out.cpu()[-1])
"""


def measure_start(build: Path) -> Iterator[Row]:
    """examples/add.cpp and the same in Python, from start to exit: with empty caches, then with full ones."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "first.py")
        script.write_text(FIRST_RESULT)
        caches = {"TILE_CACHE_DIR": f"{folder}/tile", "TRITON_CACHE_DIR": f"{folder}/triton"}
        commands = {"tile": [str(build / "bin/example-add"), "cuda"], "triton": [sys.executable, str(script)]}
        for label in ("first result, cold", "first result, cached"):
            yield (
                label,
                {
                    name: repeat(
                        functools.partial(
                            subprocess.run, command, env=os.environ | caches, check=True, capture_output=True
                        ),
                        1,
                    )
                    for name, command in commands.items()
                },
            )


# Each suite of compiles has its tiles' size and its end.
COMPILES = {
    "to-ptx": (False, 0),
    "to-launch": (False, 1),
    "large-to-ptx": (True, 0),
    "large-to-launch": (True, 1),
}
NAMES = [*COMPILES, "cache", "launches", "graphs", "start"]


def measure_latency(bridge: Bridge, suite: str, device: str, match: str) -> Iterator[Row]:
    if suite == "launches":
        yield from measure_launches(bridge, device)
    elif device != "cuda":
        return
    elif suite in COMPILES:
        is_large, stage = COMPILES[suite]
        yield from ((label, times[stage]) for label, times in measure_compiles(bridge, is_large, match))
    elif suite == "cache":
        yield from measure_cache(bridge)
    elif suite == "graphs":
        yield from measure_graphs(bridge)
    elif suite == "start":
        yield from measure_start(bridge.folder.parent)
