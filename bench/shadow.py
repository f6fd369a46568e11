"""Runs a Python program, and repeats the first launch of each variant of its Triton kernels under Tile, with
the same source, arguments and launch options. It compares all that they write, with and without Tile's
checks, and times them."""

import argparse
import inspect
import math
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl
from cases import HERE, Argument, Case, Source
from launchers import Bridge, TileLaunch, memory_of
from report import Report
from timing import time_on_gpu
from torch import Tensor

OPTIONS = ("num_warps", "num_stages", "enable_fp_fusion")


def spell(value: object) -> str:
    if isinstance(value, tl.constexpr):
        return spell(value.value)
    if isinstance(value, tl.dtype):
        return f"tl.{value.codegen_name()}"
    if isinstance(value, triton.JITFunction):
        return str(value.fn.__name__)
    if isinstance(value, tuple | list):
        return "(" + "".join(spell(item) + ", " for item in value) + ")"
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def convert(value: object) -> Argument:
    # Triton takes anything with an address and a type, and such wrappers hold a tensor.
    wrapper: Any = value
    if not isinstance(value, Tensor) and hasattr(value, "data_ptr"):
        base = next(part for part in vars(value).values() if isinstance(part, Tensor))
        skipped = wrapper.data_ptr() - base.data_ptr()
        value = memory_of(base).view(torch.uint8)[skipped:].view(wrapper.dtype)
    return value if isinstance(value, Tensor) else Source(spell(value))


def find_differences(got: Tensor, wanted: Tensor) -> Tensor:
    """Sums in another order differ by a few roundings of the tensor's usual size."""
    if not wanted.is_floating_point():
        return got != wanted
    tolerance = max(2 * torch.finfo(wanted.dtype).eps, 1e-4)
    got, wanted = got.double(), wanted.double()
    changed = (got != wanted) & ~(got.isnan() & wanted.isnan())
    usual = wanted[changed].nan_to_num(0, 0, 0).square().mean().sqrt()
    return changed & ~((got - wanted).abs() <= tolerance * (wanted.abs() + 2 * usual))


class Shadow:
    def __init__(self, bridge: Bridge, imports: list[Path]) -> None:
        self.bridge, self.imports, self.report = bridge, imports, Report()
        self.seen: set[object] = set()
        self.failures, self.is_tuning = 0, False

    def install(self) -> None:
        run, try_config = triton.JITFunction.run, triton.runtime.Autotuner._bench

        def launch(function: Any, *values: object, grid: Any, warmup: bool, **named: object) -> object:
            compiled = run(function, *values, grid=grid, warmup=True, **named)
            if warmup:
                return compiled

            def under_triton() -> object:
                return run(function, *values, grid=grid, warmup=False, **named)

            if not self.is_tuning and compiled not in self.seen:
                self.seen.add(compiled)
                self.compare(self.describe(function, grid, values, named), under_triton)
            return under_triton()

        def tune(*values: object, **named: object) -> object:
            self.is_tuning = True
            try:
                return try_config(*values, **named)
            finally:
                self.is_tuning = False

        triton.JITFunction.run, triton.runtime.Autotuner._bench = launch, tune

    def describe(
        self, function: Any, grid: Any, values: tuple[object, ...], named: dict[str, object]
    ) -> Case:
        bound = inspect.signature(function.fn).bind(
            *values, **{name: value for name, value in named.items() if name in function.arg_names}
        )
        bound.apply_defaults()
        given = bound.arguments | {name: named[name] for name in OPTIONS if named.get(name) is not None}
        arguments = {name: convert(value) for name, value in given.items()}
        tensors = [value for value in arguments.values() if isinstance(value, Tensor)]
        largest = max(tensors, key=Tensor.numel, default=torch.empty(0))
        name = function.fn.__name__
        return Case(
            f"{name} {str(largest.dtype).removeprefix('torch.')} {'x'.join(map(str, largest.shape))}",
            Path(function.fn.__code__.co_filename),
            name,
            tuple(grid(bound.arguments) if callable(grid) else grid),
            arguments,
            None,
            imports=tuple(self.imports),
        )

    def compare(self, case: Case, under_triton: Callable[[], object]) -> None:
        """Leaves memory as it found it."""
        memory = {name: memory_of(tensor) for name, tensor in case.tensors().items()}
        before = {name: tensor.clone() for name, tensor in memory.items()}

        def restore() -> None:
            for name, tensor in memory.items():
                tensor.copy_(before[name])

        under_triton()
        wanted = {name: tensor.clone() for name, tensor in memory.items()}
        try:
            tile = TileLaunch(self.bridge, case, "cuda")
            checked = TileLaunch(self.bridge, case.with_checks(), "cuda")
            for launch in (checked, tile):
                restore()
                launch()
                launch.wait()
                for name, tensor in memory.items():
                    if (wrong := find_differences(tensor, wanted[name])).any():
                        raise RuntimeError(
                            f"{wrong.sum()} of the {tensor.numel()} elements of '{name}' differ, "
                            f"such as {tensor[wrong][0]} for {wanted[name][wrong][0]}"
                        )
            launches: dict[str, Callable[[], object]] = {
                "tile": tile,
                "checked": checked,
                "triton": under_triton,
            }
            self.report.add(case.label, time_on_gpu(launches, 15, prepare=restore))
        except RuntimeError as error:
            self.failures += 1
            print(f"{case.label}: FAILED: {error}", flush=True)
        restore()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-I", dest="imports", type=Path, action="append", default=[], help="a package root")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    shadow = Shadow(Bridge(options.build), options.imports)
    shadow.install()
    sys.path += map(str, options.imports)
    sys.argv = [options.program, *options.arguments]
    runpy.run_path(options.program, run_name="__main__")
    shadow.report.summarize()
    sys.exit(shadow.failures > 0)


if __name__ == "__main__":
    main()
