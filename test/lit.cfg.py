# ruff: noqa: F821
"""Run by ctest, or as `lit -Dbuild=build -Dllvm=/usr/lib/llvm-22/bin test`."""

import os
import shutil
import subprocess
from pathlib import Path

import lit.formats

source = Path(__file__).resolve().parent.parent
build = Path(lit_config.params["build"]).resolve()

config.name = "Tile"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test" / "lit")
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), lit_config.params["llvm"], os.environ["PATH"]]
)
config.environment["TILE_CACHE_DIR"] = ""
config.environment["LSAN_OPTIONS"] = f"suppressions='{source}/test/lsan.supp':print_suppressions=0"
config.environment.update(
    {name: os.environ[name] for name in ("HOME", "CCACHE_DIR", "ASAN_OPTIONS") if name in os.environ}
)
is_sanitized = "-fsanitize=address" in (build / "CMakeCache.txt").read_text()
python = os.environ.get("PYTHON", "python3")
config.substitutions += [
    ("%python", python),
    ("%kernels", str(source / "python-free-dsl" / "kernels")),
    ("%root", str(source)),
    ("%build", str(build)),
    # AddressSanitizer reserves terabytes of addresses.
    ("%limit-memory", "true" if is_sanitized else "ulimit -v 2000000"),
]


def succeeds(*command):
    return subprocess.run(command, capture_output=True, env=config.environment).returncode == 0


copy = [str(source / "python-free-dsl/kernels/copy.tile"), "x=*fp32", "out=*fp32", "n=i32", "BLOCK_SIZE=4"]
features = {
    "asan": is_sanitized,
    "cuda": succeeds("example-add", "cuda"),
    "pytorch": succeeds(python, "-c", "import torch"),
    "ptxas": shutil.which("ptxas"),
    "assembler": succeeds("tile-compile", *copy, "--emit", "cubin"),
}
config.available_features.update(name for name, is_there in features.items() if is_there)
