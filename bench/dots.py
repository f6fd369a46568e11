"""Matmul and attention. Tile and Triton get the same source, and each the best of the same configurations."""

import dataclasses
import functools
import math
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
import triton
from cases import HERE, Argument, Case, name_of
from latency import time_compiles
from launchers import Bridge, TileLaunch, triton_kernel
from shapes import vary
from timing import Times, repeat, time_on_cpu, time_on_gpu
from torch import Tensor
from torch.nn import attention, functional

KERNELS = HERE.parent / "examples" / "kernels"
NAMES = ("matmul", "other-matmul", "small-tiles", "attention", "dots-to-ptx", "dots-to-launch")

# M, N, K, and whether the second factor is stored as a linear layer's weights are.
SHAPES = (
    *((size, size, size, False) for size in (512, 1024, 2048, 4096, 8192)),
    (4096, 4104, 4104, False),
    (4096, 50257, 768, False),
    (16384, 128, 4096, False),
    (256, 16384, 1024, False),
    (2048, 6144, 4096, True),
    (2048, 14336, 4096, True),
    (2048, 4096, 14336, True),
    (1, 14336, 4096, True),
    (8, 4096, 4096, True),
    (32, 4096, 14336, True),
    (64, 6144, 4096, True),
)
OTHER_SHAPES = (
    (768, 3072, 768, True),
    (3000, 3000, 3000, False),
    (5120, 5120, 1280, True),
    (1000, 1001, 1002, False),
    (8192, 8192, 128, False),
    (4, 32000, 2048, True),
    (48, 11008, 4096, False),
    (200, 8192, 8192, True),
)
# BM, BN, BK, warps and stages.
LARGE_TILES = (
    (128, 256, 64, 8, 3),
    (128, 256, 64, 8, 4),
    (256, 128, 64, 8, 4),
    (128, 128, 64, 4, 4),
    (128, 128, 64, 8, 5),
    (64, 128, 64, 4, 6),
    (64, 64, 64, 4, 6),
)
FLAT_TILES = (
    (16, 32, 256, 2, 5),
    (16, 64, 128, 4, 6),
    (32, 32, 256, 4, 5),
    (64, 32, 128, 4, 6),
    (64, 64, 128, 4, 5),
)
# Each of these meets Triton alone, as in a kernel that has no tuner.
SMALL_TILES = (
    (64, 256, 32, 4, 4),
    (128, 128, 32, 4, 4),
    (128, 64, 32, 4, 4),
    (64, 128, 32, 4, 4),
    (128, 32, 32, 4, 4),
    (64, 32, 32, 2, 5),
    (32, 64, 32, 2, 5),
)
CPU_TILES = ((128, 128, 64, 4, 2), (128, 128, 128, 4, 2), (256, 128, 128, 4, 2))
# BM, BN, warps and stages.
ATTENTION_TILES = (
    (128, 128, 8, 2),
    (128, 128, 8, 3),
    (128, 64, 8, 3),
    (128, 64, 4, 3),
    (64, 64, 4, 3),
    (256, 64, 16, 3),
)


@dataclasses.dataclass
class Contest:
    """One problem, with a case for each configuration."""

    cases: list[Case]
    operations: int
    vendor: str


def matmul(
    m: int,
    n: int,
    k: int,
    is_linear: bool,
    dtype: torch.dtype,
    has_epilogue: bool = False,
    tiles: tuple[tuple[int, ...], ...] = (),
) -> Contest:
    a, b = torch.randn(m, k, dtype=dtype), torch.randn((n, k) if is_linear else (k, n), dtype=dtype) / k**0.5
    b = b.T if is_linear else b
    bias, out = torch.randn(n, dtype=dtype) if has_epilogue else None, torch.empty(m, n, dtype=dtype)
    label = f"{name_of(dtype)} {m}x{n}x{k}" + " linear" * is_linear + " + bias, silu" * has_epilogue
    fixed: dict[str, Argument] = {
        "a": a,
        "b": b,
        "bias": bias,
        "out": out,
        "M": m,
        "N": n,
        "K": k,
        "a_row": k,
    }
    fixed |= {"b_row": b.stride(0), "b_column": b.stride(1), "ACTIVATION": "silu" if has_epilogue else None}

    def eager() -> Tensor:
        return a @ b if bias is None else functional.silu(torch.addmm(bias, a, b))

    cases = [
        Case(
            label,
            KERNELS / "matmul.tile",
            "matmul",
            (math.ceil(m / rows) * math.ceil(n / columns),),
            {**fixed, "BM": rows, "BN": columns, "BK": depth, "num_warps": warps, "num_stages": stages},
            eager,
        )
        for rows, columns, depth, warps, stages in (
            tiles or (CPU_TILES if a.is_cpu else FLAT_TILES if m <= 64 else LARGE_TILES)
        )
    ]
    return Contest(cases, 2 * m * n * k, "pytorch" if a.is_cpu else "cublas")


def flash_attention(heads: int, length: int, size: int, is_causal: bool) -> Contest:
    q, k, v, out = (torch.randn(1, heads, length, size, dtype=torch.bfloat16) for _ in range(4))
    fixed: dict[str, Argument] = {"q": q, "k": k, "v": v, "out": out, "length": length, "scale": size**-0.5}
    fixed |= {"D": size, "CAUSAL": is_causal}

    def eager() -> Tensor:
        with attention.sdpa_kernel(attention.SDPBackend.CUDNN_ATTENTION):
            return functional.scaled_dot_product_attention(q, k, v, is_causal=is_causal)

    cases = [
        Case(
            f"{heads} heads of {length}x{size}" + " causal" * is_causal,
            KERNELS / "attention.tile",
            "attention",
            (math.ceil(length / rows), heads),
            {**fixed, "BM": rows, "BN": keys, "num_warps": warps, "num_stages": stages},
            eager,
        )
        for rows, keys, warps, stages in ATTENTION_TILES
    ]
    return Contest(cases, (2 if is_causal else 4) * heads * length**2 * size, "cudnn")


def contests(suite: str, on_gpu: bool) -> Iterator[Contest]:
    if suite == "matmul" and not on_gpu:
        for shape in ((256, 256, 256, False), (1024, 1024, 1024, False), (1000, 3000, 700, True)):
            yield matmul(*shape, torch.float32)
    if suite == "matmul" and on_gpu:
        yield from (
            matmul(vary(m), vary(n), vary(k), is_linear, torch.bfloat16) for m, n, k, is_linear in SHAPES
        )
        yield matmul(vary(2048), vary(14336), vary(4096), True, torch.bfloat16, has_epilogue=True)
    if suite == "other-matmul" and on_gpu:
        yield from (
            matmul(vary(m), vary(n), vary(k), is_linear, torch.bfloat16)
            for m, n, k, is_linear in OTHER_SHAPES
        )
    if suite == "small-tiles" and on_gpu:
        for m, n, k, is_linear in (
            (1024, 1024, 1024, False),
            (4096, 4096, 2048, False),
            (2048, 6144, 3072, True),
        ):
            contest = matmul(vary(m), vary(n), vary(k), is_linear, torch.bfloat16, tiles=SMALL_TILES)
            for case, tile in zip(contest.cases, SMALL_TILES, strict=True):
                case.label += " in " + "x".join(map(str, tile[:3]))
                yield dataclasses.replace(contest, cases=[case])
    if suite == "attention" and on_gpu:
        for heads, length in ((64, 4096), (96, 1500)):
            for size in (64, 128):
                yield from (
                    flash_attention(vary(heads), vary(length), size, is_causal) for is_causal in (False, True)
                )


def check(case: Case, launch: Callable[[], object], wanted: Tensor) -> None:
    got = case.tensors()["out"].fill_(math.nan)
    launch()
    tolerance = 1e-4 if got.dtype == torch.float32 else 2e-2
    if not torch.allclose(got, wanted, rtol=tolerance, atol=tolerance):
        sys.exit(f"{case.label}: Tile's output is wrong by up to {(got - wanted).abs().max()}")


def launches_of_triton(cases: list[Case]) -> dict[str, Callable[[], object]]:
    kernel = triton_kernel(cases[0].path, cases[0].kernel)
    with ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
        for case in cases:
            kernel.warmup(**case.arguments, grid=case.grid)

    def launcher(case: Case) -> Callable[[], object]:
        return lambda: kernel[case.grid](**case.arguments)

    launches = {}
    for number, case in enumerate(cases):
        try:
            launcher(case)()
        except triton.OutOfResources:
            continue
        launches[str(number)] = launcher(case)
    return launches


def fastest(launches: dict[str, Callable[[], object]]) -> Callable[[], object]:
    times = time_on_gpu(launches, 7)
    return launches[min(times, key=times.__getitem__)]


def measure(bridge: Bridge, contest: Contest, device: str, with_peers: bool) -> Times:
    eager = contest.cases[0].eager
    assert eager
    tiles, wanted = [TileLaunch(bridge, case, device) for case in contest.cases], eager()
    for case, tile in zip(contest.cases, tiles, strict=True):
        check(case, tile, wanted)
    if device == "cpu":
        best = min(tiles, key=lambda tile: time_on_cpu({"tile": tile})["tile"])
        return time_on_cpu({"tile": best, contest.vendor: lambda count: repeat(eager, count)})
    finalists = {
        "tile": fastest({str(number): tile for number, tile in enumerate(tiles)}),
        contest.vendor: eager,
    }
    if with_peers:
        finalists["triton"] = fastest(launches_of_triton(contest.cases))
    return time_on_gpu(finalists, 31)


def measure_dots(
    bridge: Bridge, suite: str, device: str, match: str, with_peers: bool
) -> Iterator[tuple[str, Times, int]]:
    """Each row's label, its times, and its floating-point operations."""
    for contest in contests(suite, device == "cuda"):
        if re.search(match, contest.cases[0].label):
            yield contest.cases[0].label, measure(bridge, contest, device, with_peers), contest.operations
    if suite.startswith("dots-to") and device == "cuda":
        for label, times in measure_compiles(bridge):
            yield label, times[suite == "dots-to-launch"], 0


@functools.cache
def measure_compiles(bridge: Bridge) -> list[tuple[str, list[Times]]]:
    large, flat = (matmul(m, 1024, 1024, m < 64, torch.bfloat16).cases for m in (1024, 8))
    plain, causal = (flash_attention(1, 1024, size, size == 64).cases for size in (128, 64))
    fused = matmul(1024, 1024, 1024, True, torch.bfloat16, has_epilogue=True).cases
    results = []
    for case in (large[1], large[-1], flat[1], fused[3], plain[0], causal[2]):
        tiles = "x".join(str(case.arguments[name]) for name in ("BM", "BN"))
        results.append((f"{case.label}, {tiles}", time_compiles(bridge, case)))
    return results
