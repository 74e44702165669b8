"""Which program does the physics, and which restraints it is given."""

import importlib.util
from collections.abc import Collection

from foldlink.core.errors import EngineError

ENGINES = ("built-in", "rosetta")
RESTRAINTS = ("all", "distance", "orientation")


def installed_engines() -> list[str]:
    return list(ENGINES if importlib.util.find_spec("pyrosetta") else ENGINES[:1])


def require_engine(engine: str, available: Collection[str]) -> None:
    if engine not in available:
        raise EngineError(
            "the Rosetta engine needs PyRosetta, which is not installed where Foldlink runs. It is "
            "free for non-commercial use; see pyrosetta.org for the licence. In Foldlink's Python "
            "environment, run `pip install pyrosetta-installer`, then `python -c 'import "
            "pyrosetta_installer; pyrosetta_installer.install_pyrosetta()'`, and check "
            "it with `foldlink doctor`",
            field="engine",
        )
