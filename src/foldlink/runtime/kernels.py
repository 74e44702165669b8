"""Hot loops that are compiled into an image, so that a new pod works at once.

An image does not know which processor it will run on. It therefore holds one numba cache for each
level of the instruction set, and a server takes the highest that its processor has. The levels give
the same numbers, since no loop uses fastmath.

usage: python -m foldlink.runtime.kernels FOLDER TIER [LEVEL]...
"""

import multiprocessing
import os
import platform
import shutil
import sys
from collections.abc import Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings

# LLVM's name for each level, lowest first, with the features that it adds to the one before.
_X86_LEVELS = {
    "x86-64-v2": "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",  # NumPy itself needs this one.
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}
LEVELS = _X86_LEVELS if platform.machine() == "x86_64" else {"generic": ""}


def best_level(features: Collection[str], offered: Collection[str]) -> str | None:
    """Return the highest of the `offered` levels that a processor with these features can run."""
    best = None
    for level, added in LEVELS.items():
        if not set(added.split()) <= set(features):
            break
        best = level if level in offered else best
    return best


def adopt(folder: Path, cache: Path) -> None:
    """Make numba use the loops in `folder` that suit this processor. Call it before numba's import.

    numba refuses a cache that it cannot write to, so they are copied to `cache`. If none suit,
    numba is left as it was.
    """
    # It comes with numba, which the gateway's image lacks.
    from llvmlite.binding import get_host_cpu_features  # type: ignore[import-untyped]

    features = [name for name, present in get_host_cpu_features().items() if present]
    if level := best_level(features, [path.name for path in folder.iterdir()]):
        shutil.copytree(folder / level, cache / level, dirs_exist_ok=True)
        _target(level, cache / level)


def warm_up(tier: str, cores: int) -> None:
    """Load all of a tier's loops into this process, and first compile any that have not been."""
    from foldlink.core import signatures  # numba reads its variables as it is imported.

    recorded = signatures.signatures_of(tier)
    signatures.compile_ahead(recorded, cores, Progress())
    signatures.load(recorded)


def compile_levels(tier: str, folder: Path, levels: Sequence[str]) -> None:
    """Compile all of a tier's loops for each level. This processor need not be able to run them."""
    context, cores = multiprocessing.get_context("spawn"), load_settings().threads
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh:
        for level in levels:
            fresh.submit(_compile, tier, level, folder / level, cores).result()


def _compile(tier: str, level: str, cache: Path, cores: int) -> None:
    _target(level, cache)
    warm_up(tier, cores)


def _target(level: str, cache: Path) -> None:
    os.environ.update(NUMBA_CPU_NAME=level, NUMBA_CPU_FEATURES="", NUMBA_CACHE_DIR=str(cache))


if __name__ == "__main__":
    _, folder, tier, *levels = sys.argv
    if unknown := set(levels) - set(LEVELS):
        sys.exit(f"no level is called {min(unknown)}; there are {', '.join(LEVELS)}")
    compile_levels(tier, Path(folder), levels or list(LEVELS))
