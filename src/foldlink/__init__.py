"""3D models of proteins and their complexes from sequences and crosslinking-MS data.

`check` reads a job's files, `predict` and `assemble` run it and return a `Result`, and
`read_result` opens a result folder. `rank` orders given models, and `score` measures one. `screen`
models a whole study, and `deposit` writes a result for PDB-IHM.
`Client` does the same on a server.
"""

import importlib as _importlib
import typing as _typing

from foldlink.core.errors import FoldlinkError, InputError

if _typing.TYPE_CHECKING:
    from foldlink.client.client import Client
    from foldlink.client.deposition import deposit
    from foldlink.client.functions import assemble, check, predict, rank, screen
    from foldlink.plan.findings import Check
    from foldlink.results.result import Result, read_result
    from foldlink.results.score import Score
    from foldlink.results.screen.screen import Screen, read_screen
    from foldlink.scoring import score

    __version__: str

__all__ = [
    "Check",
    "Client",
    "FoldlinkError",
    "InputError",
    "Result",
    "Score",
    "Screen",
    "__version__",
    "assemble",
    "check",
    "deposit",
    "predict",
    "rank",
    "read_result",
    "read_screen",
    "score",
    "screen",
]
# Imported on first use, so that `import foldlink` is quick and the science loads no gRPC.
_MODULES = {
    "Check": "plan.findings",
    "Client": "client.client",
    "Result": "results.result",
    "Score": "results.score",
    "Screen": "results.screen.screen",
    "assemble": "client.functions",
    "check": "client.functions",
    "deposit": "client.deposition",
    "predict": "client.functions",
    "rank": "client.functions",
    "read_result": "results.result",
    "read_screen": "results.screen.screen",
    "score": "scoring",
    "screen": "client.functions",
}


def __dir__() -> list[str]:
    return __all__


if not _typing.TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name):
        if name == "__version__":
            return _importlib.import_module("importlib.metadata").version("foldlink")
        if name in _MODULES:
            return getattr(_importlib.import_module(f"foldlink.{_MODULES[name]}"), name)
        raise AttributeError(f"module 'foldlink' has no attribute {name!r}")
