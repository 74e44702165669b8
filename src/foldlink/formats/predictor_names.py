"""How each predictor names its models and the confidence files that go with them."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_ARCHIVE_FILES, MAX_PREDICTIONS, require_at_most
from foldlink.formats.archives import write_archive
from foldlink.formats.files import InputFile

_STRUCTURE_NAME = re.compile(r"(?i)(.+)\.(cif|mmcif|pdb\d*|ent)(\.gz)?")
# What predictors keep beside their models: other structures, alignments and intermediate files.
_OTHER_FOLDER = re.compile(r"__MACOSX|\.[^.].*|templates(_\d+)?|msas?|processed|.*_env")
ALPHAFOLD2_RANKING = "ranking_debug.json"


@dataclass(frozen=True, kw_only=True)
class Naming:
    """One predictor's file names.

    Attributes:
        source: The predictor.
        model: A pattern for a model's file name, without its extension.
        confidence: The names of its confidence files, which use the pattern's groups.
        ranking: The names of tables that rank all the models of a run.
        distinctive: Whether a model's name alone tells the predictor.
    """

    source: str
    model: str
    confidence: tuple[str, ...]
    ranking: tuple[str, ...] = ()
    distinctive: bool = True


NAMINGS = (
    Naming(
        source="AlphaFold DB",
        model=r"(AF-.+)-model(_v\d+)",
        confidence=(r"\1-predicted_aligned_error\2.json",),
    ),
    Naming(
        source="ColabFold",
        model=r"(.+)_(?:un)?relaxed_(rank_\d+_.+)",
        confidence=(r"\1_scores_\2.json", r"\1_unrelaxed_\2_scores.json"),
    ),
    Naming(  # For the best model, ColabFold also writes the PAE as AlphaFold DB does.
        source="ColabFold",
        model=r"(.+)_(?:un)?relaxed_rank_0*1_.+",
        confidence=(r"\1_predicted_aligned_error_v1.json",),
    ),
    Naming(
        source="AlphaFold 2",
        model=r"(?:un)?relaxed_(model_\d.*)",
        confidence=(r"pae_\1.json", r"confidence_\1.json"),
        ranking=(ALPHAFOLD2_RANKING,),
    ),
    Naming(
        source="AlphaFold 2",
        model=r"ranked_\d+",
        confidence=(),
        ranking=(ALPHAFOLD2_RANKING,),
        distinctive=False,
    ),
    Naming(
        source="AlphaFold 3",
        model=r"(.+)_model_(\d+)",
        confidence=(r"\1_full_data_\2.json", r"\1_summary_confidences_\2.json"),
        distinctive=False,
    ),
    Naming(
        source="AlphaFold 3",
        model=r"(.+_|)model",
        confidence=(r"\1confidences.json", r"\1summary_confidences.json"),
        ranking=("ranking_scores.csv", r"\1ranking_scores.csv"),
        distinctive=False,
    ),
    Naming(
        source="Boltz",
        model=r"(.+_model_\d+)",
        confidence=(r"confidence_\1.json", r"pae_\1.npz", r"plddt_\1.npz"),
        distinctive=False,
    ),
    Naming(
        source="Chai",
        model=r"(.*)pred\.((?:model_idx|rank)_\d+)",
        confidence=(r"\1scores.\2.npz", r"\1scores.\2.json", r"\1pae.\2.npy", r"\1pae.\2.npz"),
    ),
    # Files that a user has renamed to match.
    Naming(
        source="",
        model=r"(.+)",
        confidence=(r"\1.json", r"\1_pae.json", r"\1.pae.json"),
        distinctive=False,
    ),
)


@dataclass(frozen=True, kw_only=True)
class ModelFiles:
    """A model's file, and the files beside it that belong to it.

    Attributes:
        path: The structure file.
        source: The predictor that names its files so; empty if nothing is beside the model.
        confidence: Its files of pLDDT, PAE and scores.
        ranking: Tables that rank it among the other models.
    """

    path: PurePosixPath
    source: str = ""
    confidence: tuple[PurePosixPath, ...] = ()
    ranking: tuple[PurePosixPath, ...] = ()


def model_stem(path: PurePosixPath) -> str:
    """Return a structure file's name without its extensions; empty for any other file."""
    found = _STRUCTURE_NAME.fullmatch(path.name)
    return found[1] if found else ""


def predictor_by_name(filename: str) -> str | None:
    """Return the predictor that alone names its models like this, if there is one."""
    stem = model_stem(PurePosixPath(filename))
    return next((n.source for n in NAMINGS if n.distinctive and re.fullmatch(n.model, stem)), None)


def files_of_model(
    path: PurePosixPath, present: Collection[PurePosixPath], stem: str = ""
) -> ModelFiles:
    """Find a model's confidence files.

    Args:
        path: The structure file.
        present: The paths that exist.
        stem: The name that the model had before AlphaFold 2 ranked it.
    """
    for naming in NAMINGS:
        if found := re.fullmatch(naming.model, stem or model_stem(path)):
            confidence, ranking = (
                _existing((path.with_name(found.expand(name)) for name in names), present)
                for names in (naming.confidence, naming.ranking)
            )
            if confidence or ranking:
                return ModelFiles(
                    path=path, source=naming.source, confidence=confidence, ranking=ranking
                )
    return ModelFiles(path=path)


def _existing(
    paths: Iterable[PurePosixPath], present: Collection[PurePosixPath]
) -> tuple[PurePosixPath, ...]:
    spellings = (path.with_name(path.name + ending) for path in paths for ending in ("", ".gz"))
    return tuple(dict.fromkeys(path for path in spellings if path in present))


def find_models(paths: Collection[PurePosixPath]) -> list[ModelFiles]:
    """List the models in a folder or archive, each once, in the natural order of their names.

    Of a model in several forms, relaxed goes before unrelaxed, and mmCIF before PDB.

    Raises:
        InputError: There is no structure file.
        LimitError: There are too many.
    """
    present = set(paths)
    structures = [path for path in paths if model_stem(path) and not _is_hidden(path)]
    # The folder that the user zipped may have any name.
    levels = zip(*(path.parent.parts for path in structures), strict=False)
    top = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    forms: dict[tuple[PurePosixPath, str], list[PurePosixPath]] = {}
    for path in structures:
        folder = path.parent
        of_foldlink = folder.name == "chains" and folder.with_name("result.json") in present
        if not of_foldlink and not any(map(_OTHER_FOLDER.fullmatch, folder.parts[top:])):
            name = re.sub(r"(^|_)unrelaxed_", r"\1relaxed_", model_stem(path))
            forms.setdefault((folder, name), []).append(path)
    chosen = {
        key: min(found, key=lambda p: ("unrelaxed_" in p.name, "cif" not in p.name.lower(), p))
        for key, found in forms.items()
    }
    # AlphaFold 2 writes each model again as ranked_N.
    ranked = {folder for folder, name in chosen if re.fullmatch(r"ranked_\d+", name)}
    models = [
        files_of_model(chosen[folder, name], present)
        for folder, name in sorted(
            chosen, key=lambda key: [natural_order(str(part)) for part in key]
        )
        if not (folder in ranked and name.startswith("relaxed_model_"))
    ]
    if not models:
        raise InputError("it holds no file named as PDB or mmCIF (.pdb, .ent, .cif)")
    require_at_most(len(models), MAX_PREDICTIONS, "models in one folder or archive")
    return models


def _is_hidden(path: PurePosixPath) -> bool:
    return path.name.startswith(".") or "__MACOSX" in path.parts


def natural_order(name: str) -> list[tuple[str, int]]:
    """Make model_2 sort before model_10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d{0,18})", name)]


def load_input(path: str | Path) -> InputFile:
    """Load a subunit's input as one file that can travel to a server.

    Returns:
        For a folder, a zip archive of its models and their confidence files. For a structure with
        confidence files beside it, such an archive under the structure's name. Else the file.

    Raises:
        InputError: It cannot be read, or is a folder without a structure file.
    """
    path = Path(path)
    try:
        if path.is_dir():
            with blame(str(path)):
                present = set(walk_folder(path))
                name = os.fsencode(path.resolve().name).decode(errors="replace")
                return InputFile(f"{name}.zip", _zip(path, find_models(present), present))
        file = InputFile.load(path)
        if not model_stem(PurePosixPath(path.name)) or file.is_archive:
            return file
        beside = _FilesOnDisk(path.parent)
        model = files_of_model(PurePosixPath(path.name), beside)
        if not (model.confidence or ALPHAFOLD2_RANKING in map(str, model.ranking)):
            return file
        with blame(str(path)):
            return InputFile(file.filename, _zip(path.parent, [model], beside))
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None


@dataclass(frozen=True)
class _FilesOnDisk(Collection[PurePosixPath]):
    """A folder's files. It is listed only on demand, since it may hold a whole proteome."""

    folder: Path

    def __contains__(self, path: object) -> bool:
        return os.path.isfile(self.folder / str(path))  # noqa: PTH113  (no error for a long name)

    def __iter__(self) -> Iterator[PurePosixPath]:
        return (PurePosixPath(path.name) for path in self.folder.iterdir() if path.is_file())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def walk_folder(folder: Path) -> Iterator[PurePosixPath]:
    """Yield the files below a folder, but for hidden folders and those that hold no models."""
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _OTHER_FOLDER.fullmatch(name)]
        count += len(names) + len(folders)
        require_at_most(count, MAX_ARCHIVE_FILES, "or more files in a folder")
        paths = (Path(parent, name) for name in names)
        yield from (PurePosixPath(p.relative_to(folder).as_posix()) for p in paths if p.is_file())


def _zip(folder: Path, models: list[ModelFiles], present: Collection[PurePosixPath]) -> bytes:
    wanted = {path for model in models for path in (model.path, *model.confidence, *model.ranking)}
    # Which of these goes with ranked_N, only the ranking's content says.
    if ranked := {path.parent for path in wanted if path.name == ALPHAFOLD2_RANKING}:
        of_alphafold2 = re.compile(r"(pae|confidence)_model_\d.*\.json(\.gz)?").fullmatch
        wanted |= {p for p in present if p.parent in ranked and of_alphafold2(p.name)}
    return write_archive((path, InputFile.load(folder / path).data) for path in sorted(wanted))
