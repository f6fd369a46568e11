"""Calls Tile's operators and PyTorch's on seeded random shapes, strides, types and numbers, and compares the
results, their types, their memory order, and which calls are refused."""

import argparse
import math
import random
import sys
from pathlib import Path
from typing import TypeAlias

import torch
from launchers import Bridge, TileOperator
from torch import Tensor

NAMES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
TYPES = [getattr(torch, name) for name in NAMES.split()]
Operand: TypeAlias = Tensor | complex


class Draw:
    def __init__(self, seed: int, device: str) -> None:
        self.random, self.device = random.Random(seed), device
        torch.manual_seed(seed)
        rank = self.random.randrange(6)
        most = (1, 5000, 130, 30, 12, 7)[rank]
        self.shape = [
            self.random.choices((0, 1, 16, self.random.randint(2, most + 1)), (1, 5, 6, 30))[0]
            for _ in range(rank)
        ]
        self.dtype = self.random.choice(TYPES)

    def tensor(self, shape: list[int], dtype: torch.dtype, device: str, may_repeat: bool = False) -> Tensor:
        """A permuted and sliced view. PyTorch has no negative strides."""
        pick = self.random.choice
        order = self.random.sample(range(len(shape)), len(shape)) if pick((0, 1)) else list(range(len(shape)))
        cuts = [(0, 1)] + pick(([], [(0, 1), (1, 1), (8, 1), (0, 2)]))
        slices = [pick(cuts) for _ in shape]
        whole = [slices[axis][0] + shape[axis] * slices[axis][1] for axis in order]
        if dtype.is_floating_point or dtype.is_complex:
            base = (torch.randn(whole, dtype=torch.complex128 if dtype.is_complex else torch.float64) * 9).to(
                dtype
            )
        else:
            limit = pick((100, 2**62))
            base = torch.randint(-limit, limit, whole)
            base = base > 0 if dtype == torch.bool else base.to(dtype)
        view = base.to(device).permute([order.index(axis) for axis in range(len(shape))])
        view = view[tuple(slice(start, None, step) for start, step in slices)]
        if may_repeat and shape and shape[0] and not self.random.randrange(8):
            return view[:1].expand(shape)
        return view

    def number(self) -> complex:
        real = self.random.uniform(-9, 9)
        return self.random.choice((real > 0, int(real), int(real * 2**58), real, real, complex(real, 0.1)))

    def operand(self, is_whole: bool) -> Operand:
        kind = self.random.randrange(8)
        if kind == 0:
            return self.number()
        dtype = self.random.choice((self.dtype, self.random.choice(TYPES)))
        if kind == 1:
            return self.tensor([], dtype, self.random.choice(("cpu", self.device)))
        shape = self.shape
        if not is_whole and kind < 5:
            shape = [
                self.random.choice((size, size, 1)) for size in shape[self.random.randint(0, len(shape)) :]
            ]
        return self.tensor(shape, dtype, self.device, may_repeat=True)


def tolerance(inputs: list[Operand], common: torch.dtype, wanted: Tensor) -> Tensor | float:
    """Zero, except where PyTorch's own devices or loops round in different ways."""
    is_number = [not isinstance(one, Tensor) or (one.dim() == 0 and one.is_cpu) for one in inputs[:2]]
    is_narrow = common.is_floating_point and common.itemsize < 4
    is_scaled = len(inputs) > 2 and inputs[2] != 1
    if wanted.is_cuda:
        varies = common.is_complex or (is_scaled and is_number[1] and common.is_floating_point)
    else:
        varies = (
            common.is_complex or (common.is_floating_point and is_scaled) or (is_narrow and any(is_number))
        )
    if not varies:
        return 0
    sizes = [torch.as_tensor(one).to(wanted.device, torch.complex128).abs() + 1 for one in inputs]
    return 2 * max(torch.finfo(common).eps, torch.finfo(wanted.dtype).eps) * math.prod(sizes)


def compare(bridge: Bridge, seed: int, device: str) -> str:
    """What became of the case. It exits at a difference."""
    draw = Draw(seed, device)
    name = draw.random.choice(("add", "add", "add_", "multiply", "multiply", "fix"))
    first = draw.tensor(draw.shape, draw.dtype, device) if name in ("add_", "fix") else draw.operand(True)
    inputs = [first] if name == "fix" else [first, draw.operand(False)]
    if name.startswith("add"):
        inputs.append(draw.random.choice((1, draw.number())))
    if name == "fix" and draw.dtype == torch.bool:
        return "left out"
    label = f"case {seed}: {name} of " + ", ".join(
        f"{one.dtype} {one.device} {list(one.shape)} {one.stride()}" if isinstance(one, Tensor) else repr(one)
        for one in inputs
    )

    try:
        common = torch.result_type(inputs[0], inputs[-1 if name == "fix" else 1])
        if name == "add_":
            assert isinstance(first, Tensor)
            wanted = first.clone().add_(inputs[1], alpha=inputs[2])
        elif name == "add":
            wanted = torch.add(inputs[0], inputs[1], alpha=inputs[2])
        else:
            wanted = getattr(torch, "mul" if name == "multiply" else name)(*inputs)
    except RuntimeError as error:
        # Tile keeps alpha in fp32 for narrow floats, and has some complex types that PyTorch lacks.
        if any(
            text in str(error) for text in ("not implemented", "Half without", "Half> without", "BComplex32")
        ):
            return "left out"
        wanted = None
    bound = tolerance(inputs, common, wanted) if wanted is not None else 0
    call = TileOperator(bridge, name, *inputs)
    try:
        call()
    except RuntimeError as error:
        if wanted is not None:
            sys.exit(f"{label}: only Tile refuses it: {error}")
        return "refused by both"
    if wanted is None:
        sys.exit(f"{label}: only PyTorch refuses it")

    got = call.result()
    if wanted.dtype.is_complex and wanted.dtype not in (torch.complex32, *TYPES):
        return "left out"
    if (got.dtype, got.shape, got.device) != (wanted.dtype, wanted.shape, wanted.device):
        sys.exit(f"{label}: {got.dtype} {got.shape} on {got.device}, not {wanted.dtype} {wanted.shape}")
    wide = [one.to(torch.complex128) if one.is_complex() else one for one in (got, wanted)]
    same = (wide[0] == wide[1]) | (wide[0].isnan() & wide[1].isnan())
    if not same.all() and (
        isinstance(bound, int)
        or not (same | ((wide[0] - wide[1]).abs() <= bound) | ~wide[1].isfinite()).all()
    ):
        sys.exit(f"{label}: {wide[0][~same][:3]}, not {wide[1][~same][:3]}")
    if name != "add_" and got.numel() and got.squeeze().stride() != wanted.squeeze().stride():
        return "in another memory order"
    return "equal" if same.all() else "equal within rounding"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=4000)
    options = parser.parse_args()
    bridge = Bridge(options.build)
    outcomes = [compare(bridge, options.first + i, options.device) for i in range(options.count)]
    print(", ".join(f"{outcomes.count(one)} {one}" for one in sorted(set(outcomes))))


if __name__ == "__main__":
    main()
