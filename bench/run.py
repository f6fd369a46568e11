"""Times the same kernels under Tile and its peers in one run, checks the outputs, and prints ratios."""

import argparse
import functools
import os
import re
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dots
import latency
import shapes
import torch
import triton
from cases import HERE, SUITES, Case
from launchers import Bridge, TileLaunch, triton_kernel, triton_launch
from operators import measure_operators
from report import Report
from timing import Times, repeat, time_on_cpu, time_on_gpu

NAMES = [*SUITES, "operators", "other-operators", "fusion", "calls", *latency.NAMES, *dots.NAMES]


def result_of(case: Case, launch: Callable[[], object]) -> torch.Tensor:
    """Runs once, and puts back what the run changed."""
    tensors = case.tensors()
    saved = {name: tensors[name].clone() for name in case.updated}
    if case.output not in saved:
        tensors[case.output].fill_(77)
    returned = launch()
    result = (returned if isinstance(returned, torch.Tensor) else tensors[case.output]).flatten().clone()
    for name, value in saved.items():
        tensors[name].copy_(value)
    return result


def check(case: Case, tile: TileLaunch, reference: Callable[[], object]) -> None:
    got, wanted = result_of(case, tile).float(), result_of(case, reference).float()
    if not torch.allclose(got, wanted, rtol=min(case.tolerance, 2e-2), atol=case.tolerance):
        sys.exit(f"{case.label}: Tile's output is wrong by up to {(got - wanted).abs().max()}")


def measure_gpu(bridge: Bridge, case: Case, with_peers: bool, with_checks: bool) -> Times:
    tile = TileLaunch(bridge, case, "cuda")
    source, target = (torch.empty(case.traffic() // 32 * 16, dtype=torch.int8) for _ in range(2))
    launches: dict[str, Callable[[], object]] = {"tile": tile, "copy": lambda: target.copy_(source)}
    if with_checks:
        launches["checked"] = TileLaunch(bridge, case.with_checks(), "cuda")
    if with_peers:
        with ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
            for warps in case.warps:
                triton_kernel(case.path, case.kernel).warmup(
                    **case.arguments, grid=case.grid, num_warps=warps
                )
        launches |= {f"triton {warps}": triton_launch(case, warps) for warps in case.warps}
        if case.eager:
            launches["pytorch"] = case.eager
    if reference := launches.get(f"triton {case.warps[-1]}", case.eager):
        check(case, tile, reference)
    times = time_on_gpu(launches, 15 if case.traffic() > 2**27 else 101)
    if with_peers:
        times["triton"] = min(times.pop(f"triton {warps}") for warps in case.warps)
    return times


def measure_cpu(bridge: Bridge, case: Case, with_peers: bool, with_checks: bool) -> Times:
    tile = TileLaunch(bridge, case, "cpu")
    assert case.eager
    check(case, tile, case.eager)
    timers: dict[str, Callable[[int], float]] = {"tile": tile}
    if with_checks:
        timers["checked"] = TileLaunch(bridge, case.with_checks(), "cpu")
    if with_peers:
        timers["pytorch"] = functools.partial(repeat, case.eager)
        if loop := bridge.loop(case, torch.get_num_threads()):
            timers["openmp"] = loop
    return time_on_cpu(timers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--match", default="", help="only the cases whose label has this pattern")
    parser.add_argument("--no-peers", action="store_true", help="time only Tile and the copy")
    parser.add_argument("--checked", action="store_true", help="also time kernels with their bounds checked")
    parser.add_argument("--new-shapes", type=int, default=0, metavar="N", help="the Nth set of other sizes")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if unknown := set(options.suites) - set(NAMES):
        parser.error(f"there is no suite {unknown.pop()}")

    shapes.draw = options.new_shapes
    on_gpu, bridge = options.device == "cuda", Bridge(options.build)
    torch.set_default_device(options.device)
    torch.set_num_threads(options.threads)
    bridge.library.benchSetThreads(options.threads)
    print(
        torch.cuda.get_device_name() if on_gpu else f"{options.threads} CPU threads",
        f"PyTorch {torch.__version__}",
        f"Triton {triton.__version__}",
        sep=", ",
    )
    for suite in options.suites or NAMES:
        print(f"\n{suite} (each ratio is the peer's time over Tile's)")
        report = Report()
        for label, times in latency.measure_latency(bridge, suite, options.device, options.match):
            report.add(label, times)
        for label, times, traffic in measure_operators(bridge, suite, options.match, not options.no_peers):
            report.add(label, times, traffic)
        for label, times, operations in dots.measure_dots(
            bridge, suite, options.device, options.match, not options.no_peers
        ):
            report.add(label, times, operations=operations)
        for case in SUITES[suite](on_gpu) if suite in SUITES else ():
            if re.search(options.match, case.label):
                report.add(
                    case.label,
                    (measure_gpu if on_gpu else measure_cpu)(
                        bridge, case, not options.no_peers, options.checked
                    ),
                    case.traffic(),
                )
        report.summarize()


if __name__ == "__main__":
    # No cache may serve a compile that is being timed.
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(CUDA_CACHE_DISABLE="1", TILE_CACHE_DIR="", TRITON_CACHE_DIR=cache)
        main()
