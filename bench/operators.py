"""The operators on broadcast, transposed and sliced tensors, beside PyTorch eager and `torch.compile`."""

import functools
import re
import sys
from collections.abc import Callable, Iterator

import torch
from launchers import Bridge, TileOperator
from shapes import vary
from timing import Timer, Times, repeat, time_launches, time_on_cpu, time_on_gpu
from torch import Tensor, bfloat16, complex64, float16, float32, float64, int8, int32

Inputs = Callable[[], tuple[Tensor, ...]]
FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "add": lambda a, b, out=None: torch.add(a, b, out=out),
    "multiply": lambda a, b, out=None: torch.mul(a, b, out=out),
    "fix(a * b + c)": lambda a, b, c, out=None: torch.fix(
        torch.add(torch.mul(a, b, out=out), c, out=out), out=out
    ),
}


def make(*shape: int, dtype: torch.dtype = float16) -> Tensor:
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(-9, 9, shape, dtype=dtype)


def channels_last(n: int, c: int, h: int, w: int, dtype: torch.dtype = float16) -> Tensor:
    return make(n, h, w, c, dtype=dtype).permute(0, 3, 1, 2)


def permuted(shape: tuple[int, ...], order: tuple[int, ...], dtype: torch.dtype = float16) -> Tensor:
    """A tensor of that shape whose axes lie in memory in that order."""
    return make(*(shape[axis] for axis in order), dtype=dtype).permute(
        [order.index(i) for i in range(len(order))]
    )


def tuned_cases(k: int) -> dict[str, tuple[str, Inputs]]:
    """About k times 2^22 elements. The tile sizes were chosen on these."""
    n, m = 256 * k, 16384
    five = (k, 32, 48, 40, 64)
    return {
        "matrix + row": ("add", lambda: (make(n, m), make(m))),
        "matrix + column": ("add", lambda: (make(n, m), make(n, 1))),
        "column + row": ("add", lambda: (make(n, 1), make(m))),
        "a + b.T": ("add", lambda: (make(n, m), make(m, n).T)),
        "NCHW + C, 57x57": ("add", lambda: (make(5 * k, 256, 57, 57), make(256, 1, 1))),
        "[:, 1:-2] slices": ("add", lambda: (make(n, m)[:, 1:-2], make(n, m)[:, 1:-2])),
        "matrix + row, odd": ("add", lambda: (make(n + 1, m - 1), make(m - 1))),
        "a + b.T, odd": ("add", lambda: (make(n + 1, m - 1), make(m - 1, n + 1).T)),
        "NCHW + NHWC": ("add", lambda: (make(5 * k, 256, 56, 56), channels_last(5 * k, 256, 56, 56))),
        "NCHW + NHWC, 3 channels": (
            "add",
            lambda: (make(28 * k, 3, 224, 224), channels_last(28 * k, 3, 224, 224)),
        ),
        "NHWC + NCHW, 3 channels": (
            "add",
            lambda: (channels_last(28 * k, 3, 224, 224), make(28 * k, 3, 224, 224)),
        ),
        "NHWC * C": ("multiply", lambda: (channels_last(7 * k, 192, 56, 56), make(192, 1, 1))),
        "5-d permute": ("add", lambda: (make(*five), permuted(five, (4, 2, 0, 3, 1)))),
        "fp16 + fp32.T": ("add", lambda: (make(n // 2, m), make(m, n // 2, dtype=float32).T)),
        "int8 * fp32 row": ("multiply", lambda: (make(n, m, dtype=int8), make(m, dtype=float32))),
        "fp32 [:, ::2] + dense": (
            "add",
            lambda: (make(n // 2, 2 * m, dtype=float32)[:, ::2], make(n // 2, m, dtype=float32)),
        ),
    }


def other_cases(k: int) -> dict[str, tuple[str, Inputs]]:
    """Only the one with an int32 column has led to a change."""
    n = 300 * k
    five, odd = (3 * k, 20, 24, 36, 56), (2 * k, 31, 45, 27, 53)
    return {
        "bf16 heads swapped": (
            "add",
            lambda: (
                make(k, 1024, 32, 96, dtype=bfloat16),
                permuted((k, 1024, 32, 96), (0, 2, 1, 3), bfloat16),
            ),
        ),
        "fp32 scores + mask": (
            "add",
            lambda: (make(k, 8, 500, 500, dtype=float32), make(k, 1, 1, 500, dtype=float32)),
        ),
        "bf16 NCHW * NC, 7x7": (
            "multiply",
            lambda: (make(40 * k, 2048, 7, 7, dtype=bfloat16), make(40 * k, 2048, 1, 1, dtype=bfloat16)),
        ),
        "fp32 NHWC + NCHW, 28x28": (
            "add",
            lambda: (channels_last(24 * k, 120, 28, 28, float32), make(24 * k, 120, 28, 28, dtype=float32)),
        ),
        "fp16 5-d reversed": ("add", lambda: (make(*five), permuted(five, (4, 3, 2, 1, 0)))),
        "fp32 5-d permute, odd": (
            "multiply",
            lambda: (make(*odd, dtype=float32), permuted(odd, (1, 4, 0, 2, 3), float32)),
        ),
        "int8 + int8.T": ("add", lambda: (make(n, 12800, dtype=int8), make(12800, n, dtype=int8).T)),
        "bf16 + int32 column": ("add", lambda: (make(n, 11008, dtype=bfloat16), make(n, 1, dtype=int32))),
        "fp64 + fp32.T": ("add", lambda: (make(n, 5000, dtype=float64), make(5000, n, dtype=float32).T)),
        "bf16 halves of rows": ("multiply", lambda: tuple(make(n, 2 * 11008, dtype=bfloat16).chunk(2, 1))),
        "fp32 interior": (
            "add",
            lambda: (make(n, 8002, dtype=float32)[1:-1, 1:-1], make(n - 2, 8000, dtype=float32)),
        ),
        "fp32 points + 3": ("add", lambda: (make(900_000 * k, 3, dtype=float32), make(3, dtype=float32))),
        "fp32 column * row, odd": (
            "multiply",
            lambda: (make(n + 1, 1, dtype=float32), make(9999, dtype=float32)),
        ),
        "complex64 * fp32.T": (
            "multiply",
            lambda: (make(n, 4096, dtype=complex64), make(4096, n, dtype=float32).T),
        ),
    }


def fusion_cases(k: int) -> dict[str, tuple[str, Inputs]]:
    def three(size: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
        return tuple(make(size, dtype=dtype) for _ in range(3))

    return {
        f"fix(a * b + c), {dtype}, {size}": ("fix(a * b + c)", functools.partial(three, size, dtype))
        for dtype in (float16, float32)
        for size in (k << 22, (k << 16) + 1)
    }


def measure(bridge: Bridge, name: str, inputs: tuple[Tensor, ...], with_peers: bool) -> tuple[Times, int]:
    wanted = FUNCTIONS[name](*inputs)
    # Large allocations on the CPU would add their page faults, so there both get an output.
    out = None if wanted.is_cuda else torch.empty_like(wanted)
    tile = TileOperator(bridge, name, *inputs, out=out)
    eager = functools.partial(FUNCTIONS[name], *inputs, out=out)
    tile()
    if not torch.equal(tile.result(), wanted):
        sys.exit(f"Tile's output of {name} differs from PyTorch's")
    traffic = sum(tensor.numel() * tensor.itemsize for tensor in (*inputs, wanted))
    if not wanted.is_cuda:
        return time_on_cpu(
            {"tile": tile} | ({"pytorch": functools.partial(repeat, eager)} if with_peers else {})
        ), traffic
    launches: dict[str, Callable[[], object]] = {"tile": tile}
    if with_peers:
        torch.compiler.reset()
        compiled = torch.compile(FUNCTIONS[name], dynamic=False)
        launches |= {"pytorch": eager, "compiled": functools.partial(compiled, *inputs)}
    return time_on_gpu(launches, 15), traffic


def measure_operators(
    bridge: Bridge, suite: str, match: str, with_peers: bool
) -> Iterator[tuple[str, Times, int]]:
    on_gpu = torch.get_default_device().type == "cuda"
    if suite == "calls":
        a, b, out = (make(1000, dtype=float32) for _ in range(3))
        timers: dict[str, Timer] = {
            "tile": TileOperator(bridge, "add", a, b, out=out),
            "pytorch": functools.partial(repeat, lambda: torch.add(a, b, out=out)),
        }
        yield (
            "add with out, 1000",
            time_launches({**timers, "driver": functools.partial(bridge.bare_launch, 4, 0)})
            if on_gpu
            else time_on_cpu(timers),
            0,
        )
    cases = {"operators": tuned_cases, "other-operators": other_cases, "fusion": fusion_cases}.get(suite)
    for label, (name, make_inputs) in cases(vary(64) if on_gpu else 4).items() if cases else ():
        if re.search(match, label):
            yield label, *measure(bridge, name, make_inputs(), with_peers)
