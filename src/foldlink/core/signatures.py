"""Compiling a job's hot loops side by side, before the job comes to them one after another.

numba compiles a loop at its first call, one at a time. Given the types of the arguments, other
processes can fill its cache instead. `scripts.compile_kernels --record` lists those types. An
entry that is missing costs only time. So does one that is out of date, except in `load`, which
raises if its types no longer fit.
"""

import importlib
import importlib.resources
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import types

from foldlink.core.progress import COMPILING, Progress

# For "module:function", each list of arguments that it is called with, as `describe` writes them.
Signatures = Mapping[str, Sequence[Sequence[Any]]]
_MOST_PROCESSES = 4  # The slowest loop takes longer than a quarter of them all.
_TUPLE: Any = types.BaseTuple
_GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")


def describe(kind: Any) -> Any:
    """Write one of numba's types as JSON, such as "float64 2 C" for a matrix in C's order."""
    if isinstance(kind, _TUPLE):
        fields, own = list(map(describe, kind)), getattr(kind, "instance_class", None)
        return {f"{own.__module__}:{own.__name__}": fields} if own else fields
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}" + " readonly" * (not kind.mutable)
    return "generator" if kind == _GENERATOR else str(kind)


def to_type(described: Any) -> Any:
    """Undo `describe`."""
    if isinstance(described, dict):
        ((name, fields),) = described.items()
        return _TUPLE.from_types(list(map(to_type, fields)), named(name))
    if isinstance(described, list):
        return _TUPLE.from_types(list(map(to_type, described)))
    name, *array = described.split()
    kind = {"generator": _GENERATOR, "bool": types.boolean}.get(name) or getattr(types, name)
    return types.Array(kind, int(array[0]), array[1], readonly=len(array) > 2) if array else kind


def named(name: str) -> Any:
    """Import what "module:name" stands for."""
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)


def signatures_file(tier: str) -> Path:
    """Return where a tier lists its loops, slowest to compile first.

    Each has the "kinds" of job that call it, and its "signatures".
    """
    return Path(str(importlib.resources.files(f"foldlink_{tier}"))) / "signatures.json"


def signatures_of(tier: str, kinds: set[str] | None = None) -> Signatures:
    """Return the recorded calls of some kinds of a tier's jobs, or of all."""
    return {
        name: entry["signatures"]
        for name, entry in json.loads(signatures_file(tier).read_bytes()).items()
        if kinds is None or kinds.intersection(entry["kinds"])
    }


def load(signatures: Signatures) -> None:
    """Bring functions into this process from numba's cache, and compile any that it lacks."""
    for name, calls in signatures.items():
        for arguments in calls:
            named(name).compile(tuple(map(to_type, arguments)))


def compile_ahead(signatures: Signatures, cores: int, progress: Progress) -> None:
    """Compile those functions that numba's cache lacks, in their order, on several cores."""
    missing = [name for name in signatures if not _is_cached(name)]
    if (count := min(cores, len(missing), _MOST_PROCESSES)) < 2:
        return
    waiting, done = iter(missing), list[str]()

    def work(_: int) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with suppress(OSError), subprocess.Popen(command, text=True, **pipes) as process:
            progress.on_cancel(process.kill)
            for name in waiting:
                progress.report(COMPILING.ACTIVITY, len(done) / len(missing))
                print(json.dumps([name, signatures[name]]), file=process.stdin, flush=True)
                assert process.stdout
                done.append(process.stdout.readline())

    with ThreadPoolExecutor(count) as threads:
        list(threads.map(work, range(count)))


def _is_cached(name: str) -> bool:
    try:
        function = named(name)
    except (ImportError, AttributeError):
        return True  # There is nothing to compile.
    index = f"*.{function.py_func.__qualname__}-*.nbi"
    return bool(function.signatures) or any(Path(function.stats.cache_path).glob(index))


def _compile_on_request(requests: Iterable[str]) -> None:
    for name, signatures in map(json.loads, requests):
        with suppress(Exception):  # The job compiles what it calls, and meets any real fault.
            load({name: signatures})
        print(name, flush=True)


def _main() -> None:
    lines = queue.SimpleQueue[str]()
    threading.Thread(target=_compile_on_request, args=[iter(lines.get, "")], daemon=True).start()
    for line in sys.stdin:
        lines.put(line)
    os._exit(0)  # At once, since this is also how a server that was killed leaves.


if __name__ == "__main__":
    _main()
