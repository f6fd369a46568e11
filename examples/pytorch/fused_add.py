"""Registers a Tile kernel as the PyTorch operator `tile::fused_add`, through the C API.

Run it with the path of libtile.so to check the operator on each device.
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p

import torch
from torch import Tensor

SOURCE = b"""
import triton
from flag_gems.utils import pointwise_dynamic

@pointwise_dynamic(promotion_methods=[(0, 1, "DEFAULT")])
@triton.jit
def fused_add(x, y):
    return x | y if x.dtype.is_bool() else x + y
"""
TILE_ARG_TENSOR = 10


class Argument(ctypes.Structure):
    _fields_ = (
        ("kind", c_int32),
        ("dtype", c_int32),
        ("data", c_void_p),
        ("size", c_int64),
        ("device", c_void_p),
        ("name", c_char_p),
    )


class Output(ctypes.Structure):
    _fields_ = (("given", c_void_p), ("allocated", c_void_p))


def address_in(capsule: object) -> int:
    """That of the `DLTensor`, which comes first in a `DLManagedTensor`."""
    get = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    return int(get(capsule, b"dltensor"))


def register(path: str) -> None:
    tile = ctypes.CDLL(path)
    tile.tile_last_error.restype = c_char_p
    tile.tile_operator_call.argtypes = (
        c_void_p,
        POINTER(Argument),
        c_size_t,
        POINTER(Output),
        c_size_t,
        c_void_p,
    )

    def check(status: int) -> None:
        if status:
            raise RuntimeError(tile.tile_last_error().decode())

    module, function = c_void_p(), c_void_p()
    check(tile.tile_module_from_source(SOURCE, None, byref(module)))
    check(tile.tile_module_pointwise(module, None, byref(function)))
    tile.tile_module_release(module)

    def fake(x: Tensor, y: Tensor) -> Tensor:
        """Allocates nothing under `torch.compile`, and the real output otherwise."""
        torch._check(
            x.shape == y.shape, lambda: f"fused_add needs one shape, but gets {x.shape} and {y.shape}"
        )
        return torch.empty_like(x, dtype=torch.promote_types(x.dtype, y.dtype))

    def launch(x: Tensor, y: Tensor) -> Tensor:
        """On any strides, with no copy, and on a GPU in PyTorch's current stream."""
        out = fake(x, y)
        capsules = [torch.utils.dlpack.to_dlpack(tensor.detach()) for tensor in (x, y, out)]
        inputs = (Argument * 2)(*(Argument(TILE_ARG_TENSOR, data=address_in(one)) for one in capsules[:2]))
        stream = torch.cuda.current_stream(x.device).cuda_stream if x.is_cuda else None
        check(tile.tile_operator_call(function, inputs, 2, Output(address_in(capsules[2])), 1, stream))
        return out

    operator = torch.library.custom_op(
        "tile::fused_add", lambda x, y: x + y, mutates_args=(), schema="(Tensor x, Tensor y) -> Tensor"
    )
    operator.register_kernel(("cpu", "cuda"), launch)
    operator.register_fake(fake)
    operator.register_autograd(lambda _, gradient: (gradient, gradient))


def check_on(device: str) -> None:
    x = torch.randn(300, 70, device=device, requires_grad=True)
    y = torch.randn(70, 300, device=device, dtype=torch.float16).T
    torch.library.opcheck(torch.ops.tile.fused_add.default, (x, y))
    compiled = torch.compile(lambda x, y: torch.ops.tile.fused_add(x, y).relu(), fullgraph=True)
    assert torch.equal(compiled(x, y), (x + y).relu())
    if device == "cuda":
        # A capture sees only what goes to the current stream.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            doubled = torch.ops.tile.fused_add(y, y)
        y += 1
        graph.replay()
        assert torch.equal(doubled, y + y)
    print(f"{device}: opcheck and torch.compile pass")


if __name__ == "__main__":
    register(sys.argv[1])
    for name in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
        check_on(name)
