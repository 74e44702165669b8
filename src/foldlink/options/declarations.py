"""Every option of a job, declared once.

To add one:

1. Declare it in `Options` below.
2. Give JobSpec, its TableOptions or its AssemblyOptions a field of the same name.
3. Run `make stubs reference`, which rewrites the stubs, the Python signatures and the manual.
4. Use it, as `options.NAME`, and list what it needs to take effect in `plan/unused_options.py`.

The command line, manifests, validation and protobuf conversion follow from the declaration.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from foldlink.core.assembly import ImprovisedSettings, Method, Minimize
from foldlink.core.effort import CHAIN_MODELS, COMPLEX_MODELS, EFFORTS
from foldlink.core.engines import ENGINES, RESTRAINTS
from foldlink.core.errors import InputError
from foldlink.core.limits import (
    MAX_MODELS,
    MAX_OWN_CANDIDATES,
    MAX_PREDICTIONS,
    MAX_SEED,
    MAX_SUBUNITS,
    MAX_TABLES,
    MIN_CROP,
)
from foldlink.core.states import MAX_STATES
from foldlink.formats.em_maps.reader import MapFile
from foldlink.formats.files import InputFile
from foldlink.formats.plddt import BFactors
from foldlink.options import kinds
from foldlink.options.kinds import Kind

Settings = TypeVar("Settings")

# `predict`, `batch` and `jobs submit` take every option. These are the other commands that do.
_READ_TABLES = ("assemble", "check", "fold", "rank", "score", "screen")
_READ_SUBUNITS = ("assemble", "check")
_READ_MAP = (*_READ_SUBUNITS, "rank", "score")
_MAKE_MODELS = ("assemble", "fold")
_ASSEMBLE = ("assemble",)


@dataclass(frozen=True)
class Option:
    """One option's declaration."""

    kind: Kind
    help: str
    default: Any = None
    metavar: str | None = None  # What `--help` calls its value.
    commands: tuple[str, ...] = ()  # Those that take it, besides `predict`.
    variable: bool = False  # FOLDLINK_NAME sets it on the command line.
    shown_default: str = ""  # The default in words, where that depends on the job.
    flag: str | None = ""  # If it is not the name with "-" for "_"; None keeps it to Python.
    proto: str = ""  # Its protobuf field, if that has another name.
    needs: tuple[str, str] | None = None  # Another option, and the value that this one is for.
    per_row: bool = True  # A manifest may set it for each row.
    name: str = ""  # That of its field in `Options`.

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.flag or self.name

    def parse(self, texts: Iterable[str], folder: Path = Path()) -> Any:
        """Read its value from one text, or from several if it repeats."""
        with self._blame():
            values = [self.kind.parse(text, folder) for text in texts]
            return self.kind.combine(values) if self.kind.repeats else values[0]

    def check(self, value: Any) -> Any:
        """Return a value as `Options` holds it. None and "" stand for the default."""
        if value is None or value is self.default or (isinstance(value, str) and not value):
            return self.default
        with self._blame():
            checked = self.kind.check(value)
        return self.default if checked is None else checked

    @contextmanager
    def _blame(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            separator = ": " if error.message.startswith("cannot read") else " "
            error.message = f"{self.label}{separator}{error.message}"
            error.field = self.proto or self.name
            raise


def option(kind: Kind, help: str, **details: Any) -> Any:
    """Declare a field of `Options`. `Option` explains the details."""
    declared = Option(kind, help, **details)
    return field(default_factory=lambda: declared.default, metadata={"option": declared})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one job, checked, and with their files loaded."""

    # Crosslinks
    crosslinks: tuple[InputFile, ...] = option(
        kinds.LinkTables(kinds.File(), MAX_TABLES),
        "A crosslink table: protein1, residue1, protein2, residue2, or a search engine's own. "
        "Several are pooled.",
        default=(),
        metavar="FILE",
        commands=_READ_TABLES,
    )
    linker: str | Mapping[str, str] = option(
        kinds.PerTable(kinds.Text()),
        "The reagent of rows that name none, such as DSS. With FILE=, in that table only.",
        default="",
        metavar="[FILE=]REAGENT",
        commands=_READ_TABLES,
        variable=True,
    )
    sequences: InputFile | None = option(
        kinds.File(),
        "The FASTA file of the crosslink search, to match proteins and positions by alignment.",
        metavar="FASTA",
        commands=_READ_TABLES,
    )
    protein_map: Mapping[str, str] = option(
        kinds.ByName(kinds.Text()),
        "The subunit or chain that a protein of the table is.",
        default={},
        metavar="NAME=SUBUNIT",
        commands=_READ_TABLES,
        flag="--map",
    )
    columns: Mapping[str, str] = option(
        kinds.ColumnsPerTable(kinds.Text()),
        "The header of a column, for a table in no known format, as in protein1=Bait.",
        default={},
        metavar="[FILE=]ROLE=HEADER",
        commands=_READ_TABLES,
        flag="--column",
    )
    min_score: float | Mapping[str, float] | None = option(
        kinds.PerTable(kinds.Number()),
        "Leave out rows that score less.",
        metavar="[FILE=]X",
        commands=_READ_TABLES,
    )
    max_score: float | Mapping[str, float] | None = option(
        kinds.PerTable(kinds.Number()),
        "Leave out rows that score more.",
        metavar="[FILE=]X",
        commands=_READ_TABLES,
    )
    max_fdr: float | Mapping[str, float] | None = option(
        kinds.PerTable(kinds.Number(0, 1)),
        "Leave out rows whose false discovery rate or q-value is above this. 1 keeps all.",
        shown_default="0.05",
        metavar="[FILE=]X",
        commands=_READ_TABLES,
    )
    condition: str = option(
        kinds.Text(),
        "Keep only the links of this condition of the tables, and the shared ones.",
        default="",
        metavar="NAME",
        commands=_READ_TABLES,
    )

    # Homologues and the network
    database: str = option(
        kinds.NameOrPath(),
        "Where to search for homologues: a name from `foldlink database`, a FASTA file, or an "
        "MMseqs2 or HH-suite database. With a server, a name that the server has.",
        default="",
        metavar="DB",
        commands=("search", "screen", "check"),
        variable=True,
        per_row=False,
    )
    metagenomic: str = option(
        kinds.NameOrPath(),
        "A second database, for alignments that stay shallow.",
        default="",
        metavar="DB",
        commands=("search", "screen"),
        variable=True,
        proto="metagenomic_database",
        per_row=False,
    )
    single_sequence: bool = option(
        kinds.Flag(),
        "Fold FASTA inputs without homologues, at a great cost in accuracy.",
        default=False,
        commands=("geometry", "screen", "check"),
    )
    candidates: tuple[InputFile, ...] = option(
        kinds.Repeated(kinds.File(), MAX_OWN_CANDIDATES),
        "Another alignment of a chain to choose among.",
        default=(),
        metavar="ALIGNMENT",
        commands=("check",),
        flag="--candidate",
    )
    query: str = option(
        kinds.Text(),
        "The row to fold, if it is not an alignment's first.",
        default="",
        metavar="ROW",
        commands=("check", "geometry"),
    )
    crop: int | None = option(
        kinds.WholeNumber(MIN_CROP, 100_000),
        "Predict a longer chain in pieces of this many residues: less memory, and less accuracy.",
        metavar="N",
        commands=("geometry",),
    )

    # Folding
    geometry: InputFile | None = option(
        kinds.File(), "An .npz file to fold one sequence from, in place of the network.", flag=None
    )
    restraints: str = option(
        kinds.Choice(*RESTRAINTS),
        "Which predictions restrain a chain.",
        default="all",
        commands=("fold", "restraints"),
        variable=True,
    )
    fold_with_links: bool = option(
        kinds.Flag(),
        "Let crosslinks within a chain restrain it softly. Otherwise they are only measured.",
        default=False,
        commands=("fold",),
    )
    refine: bool = option(
        kinds.Flag(),
        "Refine folded chains under their predicted distances, by iterative hybridization.",
        default=False,
        commands=("fold",),
    )

    # Assembly
    em_map: MapFile | None = option(
        kinds.EmMapFile(),
        "An EM map of the complex, as MRC or CCP4. The models come out in its frame.",
        metavar="FILE",
        commands=_READ_MAP,
    )
    resolution: float | None = option(
        kinds.Number(1, 100),
        "The resolution of the EM map, which needs it, in Å.",
        metavar="X",
        commands=_READ_MAP,
    )
    binding_sites: tuple[InputFile, ...] = option(
        kinds.Files(kinds.File(), MAX_TABLES),
        "A table of protein, residues and effect (interface or exposed), from hydrogen exchange, "
        "mutations or footprinting.",
        default=(),
        metavar="FILE",
        commands=(*_READ_SUBUNITS, "rank"),
    )
    b_factors: Mapping[str, str] = option(
        kinds.ForAllOrByName(kinds.Choice(*map(str, BFactors))),
        "What the B-factors of all structures hold, or with NAME= those of one subunit.",
        default={},
        shown_default="auto",
        metavar="[NAME=]auto|confidence|measured",
        commands=(*_READ_SUBUNITS, "rank", "screen"),
    )
    predicted: tuple[InputFile, ...] = option(
        kinds.Files(kinds.SubunitInput(), MAX_PREDICTIONS),
        "Predicted complexes of any of the subunits, as a file, a folder or a zip. They propose "
        "interfaces. With no other input, they also supply the subunits.",
        default=(),
        metavar="PATH",
        commands=_READ_SUBUNITS,
    )
    homologues: tuple[InputFile, ...] = option(
        kinds.Repeated(kinds.File(), MAX_OWN_CANDIDATES),
        "An alignment of a protein whose structure is given. Between two subunits, poses that bury "
        "its conserved residues rank higher.",
        default=(),
        metavar="ALIGNMENT",
        commands=_READ_SUBUNITS,
    )
    rank: bool = option(
        kinds.Flag(),
        "Build nothing: the inputs are models of one molecule, to order as `foldlink rank` does.",
        default=False,
    )
    domains: Mapping[str, str] = option(
        kinds.ByName(kinds.Text()),
        "A subunit's rigid bodies, in place of those that Foldlink finds. + joins ranges into one "
        "body, and A:1-120 names a chain. Other residues are flexible.",
        default={},
        metavar="NAME=1-120,135-300",
        commands=_READ_SUBUNITS,
    )
    rigid: tuple[str, ...] = option(
        kinds.Repeated(kinds.Text()),
        "A subunit to keep whole, as it is given; * for all.",
        default=(),
        metavar="NAME",
        commands=_READ_SUBUNITS,
    )
    copies: Mapping[str, int | str] = option(
        kinds.ByName(kinds.Counts(1, MAX_SUBUNITS)),
        "How many of a subunit the complex has. NAME=2-6 tries each number, with its symmetries, "
        "and compares them.",
        default={},
        metavar="NAME=N",
        commands=_READ_SUBUNITS,
    )
    symmetry: int | str = option(
        kinds.PointGroup(),
        "Impose cyclic symmetry Cn on each subunit that has n copies, or dihedral symmetry Dn on "
        "each that has 2n. NAME,NAME=Cn imposes it on those alone.",
        default=1,
        shown_default="none",
        metavar="GROUP",
        commands=_READ_SUBUNITS,
    )
    states: int | None = option(
        kinds.WholeNumber(1, MAX_STATES),
        "Explain the links by a mixture of up to N states. Any conditions of the tables are then "
        "pooled.",
        shown_default="one for each condition",
        metavar="N",
        commands=(*_READ_SUBUNITS, "rank"),
    )
    contacts: tuple[tuple[str, str], ...] = option(
        kinds.Repeated(kinds.ResiduePair()),
        "Two residues of different subunits to hold in contact.",
        default=(),
        metavar="NAME:RESIDUE NAME:RESIDUE",
        commands=_READ_SUBUNITS,
        flag="--contact",
    )
    minimize: str = option(
        kinds.Choice(*map(str, Minimize)),
        "What may move to remove the clashes between subunits. With rigid, no atom moves within "
        "its subunit.",
        default="main-chain",
        commands=_ASSEMBLE,
        variable=True,
    )
    method: str = option(
        kinds.Choice(*map(str, Method)),
        "Where poses come from.",
        default="dense",
        commands=_ASSEMBLE,
        variable=True,
    )
    iterations: int | None = option(
        kinds.WholeNumber(1, 100_000),
        "Runs of IMPROVISeD.",
        shown_default="by effort",
        metavar="N",
        commands=_ASSEMBLE,
        needs=("method", "improvised"),
    )
    subset_size: int | None = option(
        kinds.WholeNumber(1, 1000),
        "Links that a run keeps between two subunits.",
        shown_default="6 to 8",
        metavar="N",
        commands=_ASSEMBLE,
        needs=("method", "improvised"),
    )
    noise: float = option(
        kinds.Number(0, 20),
        "The standard deviation that a run adds to each bound, in Å.",
        default=ImprovisedSettings.noise,
        metavar="X",
        commands=_ASSEMBLE,
        needs=("method", "improvised"),
    )
    max_violated: float = option(
        kinds.Number(0, 1),
        "Prune runs that violate more than this share of the links.",
        default=ImprovisedSettings.max_violated,
        metavar="SHARE",
        commands=_ASSEMBLE,
        needs=("method", "improvised"),
    )
    max_clashes: int = option(
        kinds.WholeNumber(0, 1_000_000),
        "Prune runs with more clashes than this for each subunit after the first.",
        default=ImprovisedSettings.max_clashes,
        metavar="N",
        commands=_ASSEMBLE,
        needs=("method", "improvised"),
    )

    # The whole job
    models: int | None = option(
        kinds.WholeNumber(1, MAX_MODELS),
        "Models to keep.",
        shown_default=f"{CHAIN_MODELS} of a chain, {COMPLEX_MODELS} of a complex",
        metavar="N",
        commands=_MAKE_MODELS,
        variable=True,
    )
    effort: str = option(
        kinds.Choice(*EFFORTS),
        "How much to sample.",
        default="standard",
        commands=(*_MAKE_MODELS, "check", "geometry", "screen"),
        variable=True,
    )
    engine: str = option(
        kinds.Choice(*ENGINES),
        "What does the physics. Rosetta needs your own PyRosetta.",
        default="built-in",
        commands=_MAKE_MODELS,
        variable=True,
    )
    seed: int = option(
        kinds.WholeNumber(0, MAX_SEED),
        "The same seed gives the same models.",
        default=0,
        metavar="N",
        commands=(*_MAKE_MODELS, "screen"),
        variable=True,
    )

    def __post_init__(self) -> None:
        for name, declared in OPTIONS.items():
            object.__setattr__(self, name, declared.check(getattr(self, name)))
        for name, declared in OPTIONS.items():
            if declared.needs and getattr(self, name) != declared.default:
                other, value = declared.needs
                if getattr(self, other) != value:
                    message = f"{declared.flag} needs {OPTIONS[other].flag} {value}"
                    raise InputError(message, field="assembly")
        for declared in options_of("assemble") if self.rank else ():
            # One that a variable can set may be meant for other work.
            is_idle = "rank" not in declared.commands and not declared.variable
            if is_idle and getattr(self, declared.name) != declared.default:
                message = f"{declared.flag} does not apply to models that are only ranked"
                raise InputError(message, field="rank")
        if self.method == "improvised" and self.symmetry != 1:
            raise InputError("--method improvised cannot impose symmetry", field="assembly")
        if self.method == "improvised" and self.em_map:
            raise InputError("--method improvised cannot use an EM map", field="assembly")

    @property
    def copy_ranges(self) -> dict[str, range]:
        """The numbers of copies to try, for each subunit that has several."""
        numbers = {name: kinds.Counts.read(value) for name, value in self.copies.items()}
        return {name: own for name, own in numbers.items() if len(own) > 1}

    def cropped_map(self) -> MapFile | None:
        """Return any map as it travels: cropped, and binned to suit its resolution."""
        if not self.em_map:
            return None
        if self.resolution is None:
            message = "--em-map needs --resolution, in Å, as the map's entry or paper states it"
            raise InputError(message, field="resolution")
        return self.em_map.cropped(self.resolution)

    def changed(self) -> list[str]:
        """List the names of the options that are not at their defaults."""
        return [name for name, one in OPTIONS.items() if getattr(self, name) != one.default]

    def with_values(self, values: Mapping[str, Any]) -> "Options":
        """Return a copy with some options set by name. None gives one its default."""
        return replace(self, **values)

    def for_all_tables(self, name: str) -> Any:
        """Return an option's value, without any that it has for single tables."""
        declared, value = OPTIONS[name], getattr(self, name)
        if isinstance(declared.kind, kinds.PerTable):
            value, _ = declared.kind.split(value)
        return declared.default if value is None else value

    @property
    def per_table(self) -> dict[str, dict[str, Any]]:
        """For each file that options name, the values that hold for that table alone."""
        found: dict[str, dict[str, Any]] = {}
        for name, declared in OPTIONS.items():
            if isinstance(declared.kind, kinds.PerTable):
                for file, value in declared.kind.split(getattr(self, name))[1].items():
                    found.setdefault(file, {})[name] = value
        return found

    def fill(self, settings: type[Settings], **others: Any) -> Settings:
        """Make a dataclass, and fill those of its fields that are named like options."""
        names = {item.name for item in fields(settings)}  # type: ignore[arg-type]
        values = {name: self.for_all_tables(name) for name in names & OPTIONS.keys()}
        if "per_table" in names:
            values["per_table"] = self.per_table
        return settings(**values | others)


def _named(name: str, declared: Option) -> Option:
    flag = f"--{name.replace('_', '-')}" if declared.flag == "" else declared.flag
    return replace(declared, name=name, flag=flag)


OPTIONS = {item.name: _named(item.name, item.metadata["option"]) for item in fields(Options)}


def options_of(command: str) -> list[Option]:
    """List the options that a command takes, and so the Python function of its name."""
    return [one for one in OPTIONS.values() if command == "predict" or command in one.commands]


def keywords_among(arguments: Mapping[str, Any], command: str = "predict") -> dict[str, Any]:
    """Pick a command's options from among a function's arguments, given as `locals()`."""
    return {one.name: arguments[one.name] for one in options_of(command) if one.name in arguments}
