"""What is measured. A suite yields cases one at a time, since each holds large tensors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import torch
from shapes import vary
from torch import Tensor
from torch.nn import functional

HERE = Path(__file__).resolve().parent
DOCUMENTED = HERE.parent / "python-free-dsl" / "kernels"
WIDTHS = (32, 64, 128, 781, 1024, 4096, 5121, 32768, 50257)
OTHER_WIDTHS = (48, 256, 768, 1500, 2048, 3000, 8192, 12345, 16384, 100000)


@dataclass
class Source:
    """An argument as the language spells it."""

    text: str


Argument: TypeAlias = Tensor | int | float | str | Source | None


@dataclass
class Case:
    label: str
    path: Path
    kernel: str
    grid: tuple[int, ...]
    arguments: dict[str, Argument]
    # The same work in PyTorch. It returns what the argument `output` should hold afterwards.
    eager: Callable[[], Tensor] | None
    output: str = "out"
    # Arguments that are both read and written, and so move twice.
    updated: tuple[str, ...] = ()
    # Triton gets the best of these.
    warps: tuple[int, ...] = (4,)
    tolerance: float = 0.0
    imports: tuple[Path, ...] = ()

    def with_checks(self) -> "Case":
        return replace(self, arguments=self.arguments | {"check_accesses": 1})

    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.arguments.items() if isinstance(value, Tensor)}

    def traffic(self) -> int:
        return sum(value.nbytes * (1 + (name in self.updated)) for name, value in self.tensors().items())


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def describe(size: int) -> str:
    power = round(math.log2(size))
    rest = size - 2**power
    return str(size) if abs(rest) > 9 else f"2^{power}" + (f"{rest:+}" if rest else "")


def tolerance_of(dtype: torch.dtype) -> float:
    return 1e-4 if dtype == torch.float32 else 2e-2


def random(dtype: torch.dtype, *shape: int) -> Tensor:
    return (torch.randn(shape) * (1 if dtype.is_floating_point else 4)).to(dtype)


def pointwise(
    path: Path, kernel: str, label: str, eager: Callable[[], Tensor] | None, **arguments: Argument
) -> Case:
    size = arguments["n"]
    assert isinstance(size, int)
    grid = (math.ceil(size / 1024),)
    return Case(
        f"{kernel.removesuffix('_kernel')} {label}",
        path,
        kernel,
        grid,
        {**arguments, "BLOCK_SIZE": 1024},
        eager,
    )


def documented_cases(dtype: torch.dtype, n: int, start: int = 0) -> Iterator[Case]:
    x, y, out, peer = (random(dtype, n + start)[start:] for _ in range(4))
    label = f"{name_of(dtype)} {describe(n)}" + (f" from {start}" if start else "")
    factor = 1.5 if dtype.is_floating_point else 3
    add, multiply = DOCUMENTED / "add.tile", DOCUMENTED / "multiply.tile"
    yield pointwise(add, "add_kernel", label, lambda: torch.add(x, y, out=peer), x=x, y=y, out=out, n=n)
    yield pointwise(
        multiply, "multiply_kernel", label, lambda: torch.mul(x, y, out=peer), x=x, y=y, out=out, n=n
    )
    yield pointwise(
        multiply,
        "scale_kernel",
        label,
        lambda: torch.mul(x, factor, out=peer),
        x=x,
        factor=factor,
        out=out,
        n=n,
    )
    yield pointwise(
        DOCUMENTED / "fix.tile", "fix_kernel", label, lambda: torch.trunc(x, out=peer), x=x, out=out, n=n
    )
    yield pointwise(DOCUMENTED / "copy.tile", "copy_kernel", label, lambda: peer.copy_(x), x=x, out=out, n=n)


def documented(on_gpu: bool) -> Iterator[Case]:
    if not on_gpu:
        for power in range(10, 27, 2):
            yield from documented_cases(torch.float32, vary(2**power + power % 4 // 2))
        for dtype in (torch.float16, torch.bfloat16, torch.int8):
            yield from documented_cases(dtype, 2**20 + 1)
        return
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.int8):
        for n, start in ((2**28, 0), (2**28 + 1, 0), (2**28, 1)):
            yield from documented_cases(dtype, vary(n), start)


def sizes(on_gpu: bool) -> Iterator[Case]:
    for dtype in (torch.float32, torch.float16, torch.int8):
        for power in range(10, 27, 2):
            for n in (vary(2**power), vary(2**power + 3)):
                yield from (
                    case for case in documented_cases(dtype, n) if case.kernel in ("add_kernel", "fix_kernel")
                )


def fused_cases(dtype: torch.dtype, n: int, on_gpu: bool) -> Iterator[Case]:
    path, label = HERE / "kernels" / "fused.tile", f"{name_of(dtype)} {describe(n)}"
    x, y, out = (random(dtype, n) for _ in range(3))
    columns = next(size for size in (4096, 1024, 1001) if n % size == 0)
    bias = random(dtype, columns)
    weight, mean, variance = random(dtype, n), random(dtype, n), random(dtype, n).abs() + 1

    def adam() -> Tensor:
        mean.lerp_(x, 0.1)
        variance.mul_(0.999).addcmul_(x, x, value=0.001)
        return weight.addcdiv_(mean, variance.sqrt().add_(1e-4), value=-0.01)

    gelu = pointwise(
        path,
        "bias_gelu",
        label,
        lambda: functional.gelu(x.view(-1, columns) + bias),
        x=x,
        bias=bias,
        out=out,
        n=n,
        columns=columns,
    )
    step = pointwise(
        path,
        "adam",
        label,
        adam,
        weight=weight,
        gradient=x,
        mean=mean,
        variance=variance,
        rate=0.01,
        beta1=0.9,
        beta2=0.999,
        epsilon=1e-4,
        n=n,
    )
    step.output, step.updated = "weight", ("weight", "mean", "variance")
    cases = [
        gelu,
        pointwise(path, "swiglu", label, lambda: functional.silu(x) * y, gate=x, up=y, out=out, n=n),
        step,
    ]
    if on_gpu:
        indices, packed = (
            torch.randint(columns, (n,), dtype=torch.int32),
            torch.randint(127, ((n + 1) // 2,), dtype=torch.int8),
        )
        cases += [
            pointwise(path, "dropout", label, None, x=x, out=out, n=n, p=0.1, seed=123),
            pointwise(
                path, "gather", label, lambda: bias[indices], table=bias, indices=indices, out=out, n=n
            ),
            pointwise(path, "unpack_int4", label, None, packed=packed, out=out, n=n, scale=0.25),
        ]
    for case in cases:
        case.tolerance = tolerance_of(dtype)
        yield case


def fused(on_gpu: bool) -> Iterator[Case]:
    for dtype in (torch.float32, torch.float16) if on_gpu else (torch.float32,):
        for n in (
            (2**12, 1001 * vary(1001), 4096 * vary(2**15), 1001 * vary(134085))
            if on_gpu
            else (2**10, 2**14, 2**18, 1001 * 1001, 2**22, 2**26)
        ):
            yield from fused_cases(dtype, n, on_gpu)


def useful_warps(elements: int) -> tuple[int, ...]:
    """Those that leave a thread 4 to 64 elements, or come closest."""
    return tuple(sorted({min(32, max(1, elements // (32 * each))) for each in (4, 8, 16, 32, 64)}))


def row_cases(dtype: torch.dtype, height: int, width: int) -> Iterator[Case]:
    x, upstream, out = (random(dtype, height, width) for _ in range(3))
    weight, bias, labels = random(dtype, width), random(dtype, width), torch.randint(width, (height,))
    means, scales = x.float().mean(1), (x.float().var(1, correction=0) + 1e-5).rsqrt()
    per_row, block = torch.empty(height), 1 << (width - 1).bit_length()

    def make(kernel: str, eager: Callable[[], Tensor], **arguments: Argument) -> Case:
        arguments = {"x": x, "out": out, "width": width, "BLOCK_SIZE": block, **arguments}
        label = f"{kernel} {name_of(dtype)} {height}x{width}"
        return Case(
            label,
            HERE / "kernels" / "rows.tile",
            kernel,
            (height,),
            arguments,
            eager,
            warps=useful_warps(block),
            tolerance=tolerance_of(dtype),
        )

    def backward() -> Tensor:
        gradients = torch.ops.aten.native_layer_norm_backward(
            upstream, x, [width], means, scales, weight, None, [True, False, False]
        )
        return torch.as_tensor(gradients[0])

    yield make("softmax", lambda: torch.softmax(x, 1), x_stride=width, out_stride=width)
    yield make(
        "rms_norm",
        lambda: functional.rms_norm(x, (width,), weight, 1e-5),
        weight=weight,
        stride=width,
        epsilon=1e-5,
    )
    yield make(
        "layer_norm",
        lambda: functional.layer_norm(x, (width,), weight, bias),
        weight=weight,
        bias=bias,
        means=per_row,
        scales=torch.empty(height),
        stride=width,
        epsilon=1e-5,
    )
    if not x.is_cuda:
        return
    yield make(
        "layer_norm_backward",
        backward,
        upstream=upstream,
        weight=weight,
        means=means,
        scales=scales,
        stride=width,
    )
    yield make(
        "cross_entropy",
        lambda: functional.cross_entropy(x, labels, reduction="none"),
        labels=labels,
        out=per_row,
        stride=width,
    )
    quantize = make(
        "quantize",
        lambda: (x * (127 / x.abs().amax(1, True))).to(torch.int8),
        out=torch.empty_like(x, dtype=torch.int8),
        scales=per_row,
        stride=width,
    )
    quantize.tolerance = 1.0
    yield quantize


def rows(on_gpu: bool, widths: tuple[int, ...] = WIDTHS) -> Iterator[Case]:
    for dtype in (torch.float16, torch.float32) if on_gpu else (torch.float32,):
        for width in map(vary, widths):
            yield from row_cases(dtype, 2 ** (27 if on_gpu else 21) // width, width)


def matrix_cases(dtype: torch.dtype, height: int, width: int) -> Iterator[Case]:
    path, label = HERE / "kernels" / "matrices.tile", f"{name_of(dtype)} {height}x{width}"
    x, out = random(dtype, height, width), random(dtype, height, width)
    shape: dict[str, Argument] = {"x": x, "height": height, "width": width}
    grid = (math.ceil(width / 64), math.ceil(height / 64))
    yield Case(
        f"transpose {label}",
        path,
        "transpose",
        grid,
        {**shape, "out": out, "BLOCK_SIZE": 64},
        lambda: x.t().contiguous(),
        warps=(4, 8),
    )
    sums = {**shape, "out": torch.empty(width), "ROWS": 64, "COLUMNS": 64}
    yield Case(
        f"column_sum {label}",
        path,
        "column_sum",
        grid[:1],
        sums,
        lambda: x.sum(0, dtype=torch.float32),
        warps=(4, 8, 16),
        tolerance=1e-2,
    )
    block = 1 << (width - 1).bit_length()
    scan: dict[str, Argument] = {"x": x, "out": out, "stride": width, "width": width, "BLOCK_SIZE": block}
    yield Case(
        f"row_cumsum {label}",
        HERE / "kernels" / "rows.tile",
        "row_cumsum",
        (height,),
        scan,
        None,
        warps=useful_warps(block),
        tolerance=2e-2,
    )
    if width == block and width >= 128:
        cos, sin = random(dtype, height, 64), random(dtype, height, 64)
        rope: dict[str, Argument] = {
            "x": x,
            "cos": cos,
            "sin": sin,
            "out": out,
            "HEADS": width // 128,
            "HALF": 64,
        }
        yield Case(
            f"rope {label}",
            path,
            "rope",
            (height,),
            rope,
            None,
            warps=useful_warps(width // 2),
            tolerance=tolerance_of(dtype),
        )


def matrices(on_gpu: bool) -> Iterator[Case]:
    for dtype in (torch.float16, torch.float32) if on_gpu else ():
        for height, width in ((131072, 1024), (32768, 4096), (8192, 16384), (11001, 12003)):
            yield from matrix_cases(dtype, vary(height), vary(width))


SUITES: dict[str, Callable[[bool], Iterator[Case]]] = {
    "documented": documented,
    "sizes": sizes,
    "fused": fused,
    "rows": rows,
    "other-rows": lambda on_gpu: rows(on_gpu, OTHER_WIDTHS),
    "matrices": matrices,
}
