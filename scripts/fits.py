"""The fits of assembly, in their order, and digests of what each rests on.

Each fit's file holds its weights and those digests. tests/assembly/test_fits.py fails when they
are out of date, and `make fit` then redoes what it must.
"""

import ast
import functools
import hashlib
import importlib.util
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import joblib

from foldlink.results.screen.calibration import WEIGHTS_FILE as SCREEN_WEIGHTS_FILE
from foldlink_assembly.fitted.weights import FOLDER
from foldlink_assembly.parameters import Parameters
from scripts.reference_data import DATA, ROOT

Value = TypeVar("Value")

CACHE = ROOT / ".cache/fits"
# The code whose changes can move a fit. Readers of files are left out: the data are the same
# however they are read.
_SCIENCE = (
    "foldlink_assembly.",
    "foldlink.core.effort",
    "foldlink.core.polymer",
    "foldlink.core.reagents",
    "foldlink.molecule.domains",
    "foldlink.plan.splits",
    "foldlink.results.screen.calibration",
    "scripts.",
)
# Parameters have a digest of their own, by their values.
_NOT_SCIENCE = ("foldlink_assembly.parameters", "scripts.fits")
_DOCKING = ("softness", "crosslinks", "potential", "grids", "minimizer", "starts", "docking")
_OF_MAPS = ("map_noise", "map_scan", "map_search", "map_doubts", "following")
# These steer other commands or larger complexes, or act only once a pose and its signs are settled.
_APART = ("fitted", "ranking", "mixtures", "large", "moving", *_OF_MAPS)
_EVERY_GROUP = tuple(field.name for field in fields(Parameters) if field.name not in _APART)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """One set of fitted weights.

    Attributes:
        name: scripts/fit_NAME.py fits it. That has `fit_weights()`, which returns them as JSON, and
            `probe()`, which returns the numbers that the fit would see for a few cases.
        path: Its JSON file.
        groups: The groups of `Parameters` that it rests on.
        after: The earlier fits that it rests on.
        data: Patterns for the files of the reference data that it reads.
    """

    name: str
    path: Path
    groups: tuple[str, ...]
    after: tuple["Fit", ...] = ()
    data: tuple[str, ...]

    @property
    def script(self) -> str:
        return f"scripts.fit_{self.name}"

    def stored(self) -> dict[str, Any]:
        """Return its "weights", and the digests of what they were "fitted_on"."""
        return json.loads(self.path.read_bytes())

    def rests_on(self, parameters: Parameters | None = None) -> dict[str, str]:
        """Return the present digests of all that it rests on, apart from the data."""
        parameters = parameters or Parameters()
        return {
            "script": digest(syntax_of(_source_of(self.script))),
            "code": _code_digest(self.script),
            "parameters": digest([repr(getattr(parameters, group)) for group in self.groups]),
            "earlier fits": digest([fit.stored()["weights"] for fit in self.after]),
        }

    def outdated_by(self, parameters: Parameters | None = None) -> list[str]:
        """Name what has changed since it was fitted, apart from the data."""
        then = self.stored().get("fitted_on", {})
        return [name for name, now in self.rests_on(parameters).items() if then.get(name) != now]

    @functools.cached_property
    def data_digest(self) -> str:
        paths = sorted(path for pattern in self.data for path in DATA.glob(pattern))
        return digest([hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if p.is_file()])

    def write(self, weights: Mapping[str, Any], probe: str) -> None:
        fitted_on = self.rests_on() | {"data": self.data_digest, "probe": probe}
        blocks = {"fitted_on": fitted_on, "weights": weights}
        self.path.write_text(_with_a_line_for_each_key(blocks))

    def cached(self, name: str, compute: Callable[[], Value]) -> Value:
        """Keep a step's result for as long as the fit's code, parameters and data are the same."""
        if not (path := self._cache / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            joblib.dump(compute(), unfinished := path.with_name(f"{path.name}.part"))
            unfinished.rename(path)
        return joblib.load(path)

    def keep_cache(self) -> None:
        """Take over what was kept when it was fitted, since today's code gives the same numbers."""
        earlier = self._cache_of(
            {name: self.stored()["fitted_on"][name] for name in self.rests_on()}
        )
        if earlier.exists() and not self._cache.exists():
            earlier.rename(self._cache)

    @functools.cached_property
    def _cache(self) -> Path:
        return self._cache_of(self.rests_on())

    def _cache_of(self, rests_on: Mapping[str, str]) -> Path:
        return CACHE / f"{self.name}-{digest([rests_on, self.data_digest])}"


YIELDS = Fit(
    name="yields",
    path=FOLDER / "yields.json",
    groups=("crosslinks",),
    data=("measured/DISTANCES.tsv", "measured/*/native.pdb.gz"),
)
ACCESSIBILITY = Fit(
    name="accessibility",
    path=FOLDER / "accessibility.json",
    groups=("softness", "crosslinks"),
    data=("measured/poli/**/*", "measured/rvb12/**/*"),
)
INTERFACE_SCORE = Fit(
    name="interface_score",
    path=FOLDER / "interface_score.json",
    groups=(*_DOCKING, "matching"),
    after=(YIELDS,),
    data=("interfaces/*", "unbound/**/*"),
)
SECOND_STAGE = Fit(
    name="second_stage",
    path=FOLDER / "second_stage.json",
    groups=(*_DOCKING, "domains", "surfaces", "second_stage", "antibodies", "weighing"),
    after=(YIELDS, INTERFACE_SCORE),
    data=("interfaces/*", "unbound/**/*", "predicted/antibody_*/*"),
)
PREDICTIONS = Fit(
    name="predictions",
    path=FOLDER / "predictions.json",
    groups=("softness", "crosslinks", "potential", "predictions"),
    after=(YIELDS, INTERFACE_SCORE),
    data=("predicted/pair_*/**/*",),
)
CALIBRATION = Fit(
    name="calibration",
    path=FOLDER / "calibration.json",
    groups=_EVERY_GROUP,
    after=(YIELDS, ACCESSIBILITY, INTERFACE_SCORE, SECOND_STAGE, PREDICTIONS),
    data=("interfaces/*", "unbound/**/*", "predicted/**/*", "hard/**/*"),
)
SCREEN = Fit(
    name="screen",
    path=SCREEN_WEIGHTS_FILE,
    groups=_EVERY_GROUP,
    after=(YIELDS, ACCESSIBILITY, INTERFACE_SCORE, SECOND_STAGE),
    data=("predicted/pair_*/*", "hard/multi_*/**/*"),
)
MAP_CALIBRATION = Fit(
    name="map_calibration",
    path=FOLDER / "map_calibration.json",
    groups=(*_EVERY_GROUP, *_OF_MAPS),
    after=(YIELDS, ACCESSIBILITY, INTERFACE_SCORE, SECOND_STAGE, CALIBRATION),
    data=("unbound/**/*", "predicted/antibody_*/*", "hard/**/*"),
)
FITS = (
    *(YIELDS, ACCESSIBILITY, INTERFACE_SCORE, SECOND_STAGE, PREDICTIONS),
    *(CALIBRATION, SCREEN, MAP_CALIBRATION),
)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def syntax_of(source: str) -> list[str]:
    """Describe what some code does: without its layout, comments, docstrings and imports."""

    def walk(node: Any) -> Iterator[str]:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                pass
            case list():
                for item in node:
                    yield from walk(item)
            case ast.AST():
                yield f"{type(node).__name__}("
                for _, value in ast.iter_fields(node):
                    yield from walk(value)
                yield ")"
            case str() | bytes() | int() | float():
                yield repr(node)

    return list(walk(ast.parse(source)))


@functools.cache
def _code_digest(script: str) -> str:
    """Digest the science that a script imports, directly or not."""
    syntax, waiting = dict[str, list[str]](), [script]
    while waiting:
        if (module := waiting.pop()) not in syntax:
            source = _source_of(module)
            syntax[module] = syntax_of(source)
            waiting += _science_imported_by(source)
    return digest(syntax)


def _science_imported_by(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module:
            for name in (node.module, *(f"{node.module}.{one.name}" for one in node.names)):
                wanted = name.startswith(_SCIENCE) and not name.startswith(_NOT_SCIENCE)
                if wanted and (name == node.module or _is_submodule(name, node.module)):
                    yield name


def _is_submodule(name: str, parent: str) -> bool:
    spec = importlib.util.find_spec(parent)
    return bool(spec and spec.submodule_search_locations and importlib.util.find_spec(name))


def _source_of(module: str) -> str:
    spec = importlib.util.find_spec(module)
    assert spec
    assert spec.origin
    return Path(spec.origin).read_text(encoding="utf-8")


def _with_a_line_for_each_key(blocks: Mapping[str, Mapping[str, Any]]) -> str:
    """Write JSON in which a table of numbers stays on one line."""

    def block(name: str, values: Mapping[str, Any]) -> str:
        lines = (f"    {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
        return f'  "{name}": {{\n' + ",\n".join(lines) + "\n  }"

    return "{\n" + ",\n".join(block(*item) for item in blocks.items()) + "\n}\n"
