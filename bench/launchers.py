"""One source file, launched by Tile and by Triton."""

import ctypes
import functools
import importlib.machinery
import importlib.util
from collections.abc import Callable
from ctypes import byref, c_char_p, c_double, c_float, c_int64, c_void_p, py_object
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from cases import Case, Source, name_of
from torch import Tensor

# A capsule keeps a pointer to its name.
NEW_CAPSULE, USED_CAPSULE = b"dltensor", b"used_dltensor_versioned"
TRITON_NAMES = {torch.bool: "int1", torch.float8_e4m3fn: "float8e4nv", torch.float8_e5m2: "float8e5"}


def memory_of(tensor: Tensor) -> Tensor:
    """All that lies behind its address, since launchers pass views whose strides they do not use."""
    size = tensor.untyped_storage().nbytes() // tensor.itemsize - tensor.storage_offset()
    return tensor.data.as_strided((size,), (1,))


class Bridge:
    """The functions of the C++ files beside this one."""

    def __init__(self, build: Path) -> None:
        self.folder = build / "lib"
        self.library = ctypes.CDLL(str(self.folder / "libtile-bench-bridge.so"))

    def call(self, name: str, *arguments: object) -> None:
        function = getattr(self.library, name)
        function.restype = c_char_p
        if error := function(*(value.encode() if isinstance(value, str) else value for value in arguments)):
            raise RuntimeError(error.decode())

    def timed(self, name: str, *arguments: object, count: int) -> float:
        """The seconds that the host spends on `count` of something."""
        seconds = c_double()
        self.call(name, *arguments, c_int64(count), byref(seconds))
        return seconds.value

    def bare_launch(self, arguments: int, stream: int, count: int) -> float:
        return self.timed("benchBareLaunch", arguments, c_void_p(stream), count=count)

    def api_launch(self, device: str, arguments: int, is_c: bool, stream: int, count: int) -> float:
        return self.timed("benchApiLaunch", device, arguments, is_c, c_void_p(stream), count=count)

    def loop(self, case: Case, threads: int) -> Callable[[int], float] | None:
        """Times runs of the OpenMP loop that does the same, if there is one."""
        function = ctypes.CDLL(str(self.folder / "libtile-bench-loops.so")).benchLoop
        function.restype = c_double
        tensors, factor = case.tensors(), case.arguments.get("factor", 0)
        assert isinstance(factor, int | float)
        x, y, out = (
            c_void_p(tensors[name].data_ptr() if name in tensors else 0) for name in ("x", "y", "out")
        )
        fixed = (
            case.kernel.encode(),
            x,
            y,
            c_float(factor),
            out,
            c_int64(tensors[case.output].numel()),
        )
        if function(*fixed, c_int64(0), threads) < 0 or tensors[case.output].itemsize != 4:
            return None
        return lambda count: float(function(*fixed, c_int64(count), threads))


class TileLaunch:
    def __init__(self, bridge: Bridge, case: Case, device: str) -> None:
        self.bridge, self.handle = bridge, c_void_p()
        grid = (c_int64 * 3)(*(*case.grid, 1, 1)[:3])
        imports = (c_char_p * (len(case.imports) + 1))(*map(bytes, case.imports))
        bridge.call("benchOpen", byref(self.handle), str(case.path), imports, case.kernel, device, grid)
        for name, value in case.arguments.items():
            if isinstance(value, Tensor):
                bridge.call(
                    "benchAddBuffer",
                    self.handle,
                    name,
                    "tl." + TRITON_NAMES.get(value.dtype, name_of(value.dtype)),
                    c_void_p(value.data_ptr()),
                    c_int64(memory_of(value).numel()),
                )
            elif isinstance(value, int):
                bridge.library.benchAddInteger(self.handle, name.encode(), c_int64(value))
            elif isinstance(value, float):
                bridge.library.benchAddFloat(self.handle, name.encode(), c_double(value))
            else:
                bridge.call(
                    "benchAddConstant",
                    self.handle,
                    name,
                    value.text if isinstance(value, Source) else repr(value),
                )

    def __call__(self, count: int = 1, stream: int = 0) -> float:
        return self.bridge.timed("benchLaunch", self.handle, c_void_p(stream), count=count)

    def wait(self) -> None:
        self.bridge.call("benchWait", self.handle)

    def seconds_to_code(self) -> float:
        """From opening the source until its PTX was there."""
        self.bridge.library.benchSecondsToCode.restype = c_double
        return float(self.bridge.library.benchSecondsToCode(self.handle))

    def __del__(self) -> None:
        self.bridge.library.benchClose(self.handle)


class TileOperator:
    """A call of one of Tile's operators on PyTorch's tensors, which it gets through DLPack."""

    def __init__(
        self, bridge: Bridge, name: str, *inputs: Tensor | complex, out: Tensor | None = None
    ) -> None:
        self.bridge, self.handle = bridge, c_void_p()
        bridge.call("benchOpenOperator", byref(self.handle), name)
        for value in inputs:
            if isinstance(value, Tensor):
                self.pass_tensor(value, is_output=False)
            elif isinstance(value, int):
                bridge.library.benchPassInteger(self.handle, c_int64(value), isinstance(value, bool))
            else:
                parts = c_double(value.real), c_double(value.imag)
                bridge.library.benchPassFloat(self.handle, *parts, isinstance(value, complex))
        if out is not None:
            self.pass_tensor(out, is_output=True)

    def pass_tensor(self, tensor: Tensor, is_output: bool) -> None:
        capsule = tensor.__dlpack__(max_version=(1, 0))
        pointer = ctypes.pythonapi.PyCapsule_GetPointer
        pointer.restype = c_void_p
        managed = c_void_p(pointer(py_object(capsule), b"dltensor_versioned"))
        self.bridge.call("benchPassTensor", self.handle, managed, is_output)
        ctypes.pythonapi.PyCapsule_SetName(py_object(capsule), USED_CAPSULE)

    def __call__(self, count: int = 1) -> float:
        return self.bridge.timed("benchCallOperator", self.handle, count=count)

    def result(self) -> Tensor:
        managed, wrap = c_void_p(), ctypes.pythonapi.PyCapsule_New
        wrap.restype = py_object
        self.bridge.call("benchTakeResult", self.handle, byref(managed))
        return torch.from_dlpack(wrap(managed, NEW_CAPSULE, None))

    def __del__(self) -> None:
        self.bridge.library.benchCloseOperator(self.handle)


def load_as_python(path: Path) -> ModuleType:
    loader = importlib.machinery.SourceFileLoader("bench_" + path.stem, str(path))
    module = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(loader.name, loader, origin=str(path))
    )
    loader.exec_module(module)
    return module


@functools.cache
def triton_kernel(path: Path, name: str) -> Any:
    return getattr(load_as_python(path), name)


def triton_launch(case: Case, warps: int) -> Callable[[], object]:
    kernel = triton_kernel(case.path, case.kernel)
    return lambda: kernel[lambda meta: case.grid](**case.arguments, num_warps=warps)
