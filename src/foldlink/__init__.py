"""3D models of proteins and their complexes from sequences and crosslinking-MS data."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from foldlink.core.errors import FoldlinkError, InputError

if TYPE_CHECKING:
    from foldlink.client.client import Client
    from foldlink.results.result import Result, read_result

__all__ = ["Client", "FoldlinkError", "InputError", "Result", "__version__", "read_result"]
__version__ = version("foldlink")


def __getattr__(name: str) -> Any:
    # Imported on demand, so that the science can be used without loading gRPC.
    if name == "Client":
        from foldlink.client.client import Client

        return Client
    if name in ("Result", "read_result"):
        from foldlink.results import result

        return getattr(result, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
