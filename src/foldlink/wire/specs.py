"""A job's options: as Python keywords, as a JobSpec, and as the request that a plan reads."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_MODELS, MAX_SEED, MAX_SUBUNITS, MIN_CROP
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request
from foldlink.v1 import assembly_pb2, common_pb2, crosslinks_pb2, folding_pb2, job_pb2
from foldlink.wire.enums import from_enum, to_enum

PathLike = str | Path
Paths = PathLike | Iterable[PathLike | InputFile]
# The settings of IMPROVISeD, and their ranges.
_IMPROVISED = {
    "iterations": (1, 100_000),
    "subset_size": (1, 1000),
    "noise": (0, 20),
    "max_violated": (0, 1),
    "max_clashes": (0, 1_000_000),
}
_FILTERS = ("min_score", "max_score", "max_fdr")


class LinkOptions(TypedDict, total=False):
    """How to read a crosslink table."""

    crosslinks: PathLike | None
    linker: str | None
    columns: Mapping[str, str]
    min_score: float | None
    max_score: float | None
    max_fdr: float | None
    protein_map: Mapping[str, str]
    sequences: PathLike | None


class JobOptions(LinkOptions, total=False):
    """The options of `foldlink predict`, and the fields of a JobSpec."""

    database: PathLike | None  # A path or a registered name; with a server, one of its names.
    metagenomic: PathLike | None
    candidates: Iterable[PathLike]
    crop: int | None
    single_sequence: bool
    query: str | None
    geometry: PathLike | None
    models: int | None
    effort: str
    engine: str
    seed: int
    restraints: str
    fold_with_links: bool
    copies: Mapping[str, int]
    contacts: Iterable[tuple[str, str]]
    symmetry: int | None
    method: str
    minimize: str
    iterations: int | None
    subset_size: int | None
    noise: float | None
    max_violated: float | None
    max_clashes: int | None


class JobFiles(NamedTuple):
    inputs: list[InputFile]
    crosslinks: InputFile | None
    sequences: InputFile | None
    geometry: InputFile | None
    candidates: list[InputFile]

    def request(self, spec: job_pb2.JobSpec) -> Request:
        return to_request(
            spec, self.inputs, [*filter(None, [self.crosslinks])], self.sequences, self.candidates
        )


def load_paths(paths: Paths) -> list[InputFile]:
    items = [paths] if isinstance(paths, str | Path) else paths
    return [item if isinstance(item, InputFile) else InputFile.load(item) for item in items]


def load_files(inputs: Paths, options: Mapping[str, Any]) -> JobFiles:
    table, sequences, geometry = (
        load_optional(options, name) for name in ("crosslinks", "sequences", "geometry")
    )
    candidates = load_paths(options.get("candidates") or ())
    return JobFiles(load_paths(inputs), table, sequences, geometry, candidates)


def attach_files(
    spec: job_pb2.JobSpec, files: JobFiles, send: Callable[[InputFile], common_pb2.Input]
) -> None:
    spec.inputs.extend(map(send, files.inputs))
    spec.candidates.extend(map(send, files.candidates))
    fields = spec.crosslinks, spec.table_options.sequences, spec.geometry
    for field, file in zip(
        fields, (files.crosslinks, files.sequences, files.geometry), strict=True
    ):
        if file:
            field.CopyFrom(send(file))


def to_spec(options: Mapping[str, Any]) -> job_pb2.JobSpec:
    """Check and convert the options that are not files."""
    if unknown := options.keys() - JobOptions.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    given = {name: value for name, value in options.items() if value is not None}
    ranges = {"seed": (0, MAX_SEED), "models": (1, MAX_MODELS), "symmetry": (1, MAX_SUBUNITS)}
    _check_ranges(given, ranges | _IMPROVISED | {"crop": (MIN_CROP, 100_000)})
    for count in given.get("copies", {}).values():
        _check_ranges({"copies": count}, {"copies": (1, MAX_SUBUNITS)})
    return job_pb2.JobSpec(
        **_pick(
            given,
            "linker",
            "single_sequence",
            "query",
            "models",
            "seed",
            "crop",
            "fold_with_links",
            "copies",
        ),
        effort=to_enum(common_pb2.Effort, given.get("effort", "standard")),
        engine=to_enum(common_pb2.Engine, given.get("engine", "built-in")),
        restraints=to_enum(folding_pb2.Restraints, given.get("restraints", "all")),
        contacts=[crosslinks_pb2.Contact(first=a, second=b) for a, b in given.get("contacts", ())],
        table_options=crosslinks_pb2.TableOptions(
            **_pick(given, "columns", "protein_map", *_FILTERS)
        ),
        assembly=assembly_pb2.AssemblyOptions(
            method=to_enum(assembly_pb2.Method, given.get("method", "dense")),
            minimize=to_enum(assembly_pb2.Minimize, given.get("minimize", "rigid")),
            **_pick(given, "symmetry", *_IMPROVISED),
        ),
    )


def to_table_options(
    message: job_pb2.JobSpec
    | assembly_pb2.AssembleComplexRequest
    | assembly_pb2.ScoreCrosslinksRequest,
    sequences: InputFile | None,
) -> TableOptions:
    options = message.table_options
    return TableOptions(
        linker=message.linker,
        columns=dict(options.columns),
        protein_map=dict(options.protein_map),
        sequences=sequences,
        **{field.name: value for field, value in options.ListFields() if field.name in _FILTERS},
    )


def to_request(
    message: job_pb2.JobSpec | assembly_pb2.AssembleComplexRequest,
    inputs: list[InputFile],
    crosslinks: list[InputFile],
    sequences: InputFile | None,
    candidates: list[InputFile],
) -> Request:
    improvised_settings(message.assembly)
    return Request(
        inputs=inputs,
        candidates=candidates,
        crosslinks=crosslinks,
        table=to_table_options(message, sequences),
        copies=dict(sorted(message.copies.items())),
        contacts=[(contact.first, contact.second) for contact in message.contacts],
        symmetry=message.assembly.symmetry or 1,
        query=getattr(message, "query", ""),
    )


def improvised_settings(options: assembly_pb2.AssemblyOptions) -> dict[str, Any] | None:
    """Check the options. Return those that are set for IMPROVISeD, if that is the method."""
    from_enum(assembly_pb2.Minimize, options.minimize or assembly_pb2.MINIMIZE_RIGID)
    method = from_enum(assembly_pb2.Method, options.method or assembly_pb2.METHOD_DENSE)
    given = {
        field.name: value for field, value in options.ListFields() if field.name in _IMPROVISED
    }
    _check_ranges(given, _IMPROVISED)
    if given and method != "improvised":
        raise InputError(
            f"--{min(given).replace('_', '-')} needs --method improvised", field="assembly"
        )
    if method == "improvised" and options.symmetry > 1:
        raise InputError("--method improvised cannot impose symmetry", field="assembly")
    return given if method == "improvised" else None


def load_optional(options: Mapping[str, Any], name: str) -> InputFile | None:
    return InputFile.load(path) if (path := options.get(name)) else None


def _pick(given: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: given[name] for name in names if name in given}


def _check_ranges(given: Mapping[str, Any], ranges: Mapping[str, tuple[float, float]]) -> None:
    for name, (low, high) in ranges.items():
        if name in given and not low <= given[name] <= high:
            raise InputError(f"{name} {given[name]} is not between {low} and {high}", field=name)
