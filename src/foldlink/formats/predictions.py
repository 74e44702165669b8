"""Structures as predictors write them: files, folders and archives, with their confidence."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import gemmi
import msgspec
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import (
    MAX_ARCHIVE_ATOMS,
    MAX_PAE_VALUES,
    MAX_PREDICTIONS,
    require_at_most,
)
from foldlink.core.structure import amino_acids, ca_trace
from foldlink.formats.archives import Archive
from foldlink.formats.confidence_files import Confidence, read_confidence
from foldlink.formats.coordinates import read_coordinates
from foldlink.formats.files import InputFile
from foldlink.formats.plddt import UNKNOWN_PREDICTOR, BFactors, convert_to_plddt, stated_predictor
from foldlink.formats.predictor_names import (
    ALPHAFOLD2_RANKING,
    ModelFiles,
    files_of_model,
    find_models,
    model_stem,
    predictor_by_name,
)
from foldlink.formats.tokens import rows_by_count, rows_by_label

_ALPHAFOLD3_SAMPLE = re.compile(r"seed-(\d+)_sample-(\d+)")


@dataclass(frozen=True, kw_only=True, eq=False)
class Prediction:
    """One model, with whatever its predictor said of it. A measured structure has no confidence.

    Residues are the amino acids of `structure`, in the order of `core.structure.amino_acids`.

    Attributes:
        name: The model's file, with its path within a folder or archive. The models of one file
            are "NAME#1", "NAME#2" and so on.
        structure: The atoms. Unless `plddt` is None, their B-factors are pLDDT from 0 to 100.
        source: The predictor, such as "AlphaFold 3"; "unknown" if nothing names it; empty for a
            measured structure.
        plddt: (n_residues,) pLDDT of the Cα atoms, from 0 to 100.
        pae: (n_residues, n_residues) predicted aligned error in Å, as float32. Entry [i, j] is the
            error at residue j when the model is aligned on residue i.
        iptm: Predicted TM-score of the interfaces; None for a single chain.
        ptm: Predicted TM-score.
        ranking_score: The predictor's own score for ordering its models; higher is better.
        chain_pair_iptm: (n_chains, n_chains) ipTM, over all chains of `structure` in their order,
            those of ligands and nucleic acids too.
        given_names: As in `Coordinates`.
        missing: As in `Coordinates`.
        notices: What the user should know of how the file was read.
    """

    name: str
    structure: gemmi.Structure
    source: str = ""
    plddt: Floats | None = None
    pae: Floats | None = None
    iptm: float | None = None
    ptm: float | None = None
    ranking_score: float | None = None
    chain_pair_iptm: Floats | None = None
    given_names: Mapping[str, str]
    missing: Mapping[str, Mapping[ResidueId, str]]
    notices: tuple[str, ...] = ()


def read_predictions(file: InputFile, b_factors: BFactors = BFactors.AUTO) -> list[Prediction]:
    """Read every model of a structure file or a zip archive.

    Args:
        file: As `predictor_names.load_input` gives it, also for a folder.
        b_factors: What the B-factors hold. If they are measured, confidence files are not read.

    Returns:
        The models of each run in the predictor's own order, best first. Runs, and files that no
        predictor ranked, are in the natural order of their names.

    Raises:
        InputError: A file is unreadable, or a PAE does not fit its model.
        LimitError: There are too many models, atoms or values of PAE.
    """
    if not file.is_archive:
        return list(_read_model(file, {}, "", b_factors))
    with file.reading():
        return _read_archive(Archive(file.data), b_factors)


def _read_archive(archive: Archive, b_factors: BFactors) -> list[Prediction]:
    runs: dict[tuple[PurePosixPath, str], list[Prediction]] = {}
    n_models = n_atoms = n_values = 0
    for listed in find_models(archive.paths):
        files, score = _with_ranking(listed, archive)
        paths = files.confidence if b_factors != BFactors.MEASURED else ()
        confidence = _read_confidence_files(archive, paths, named=bool(files.source))
        for model in _read_model(archive.read(files.path), confidence, files.source, b_factors):
            n_models += 1
            n_atoms += model.structure[0].count_atom_sites()
            n_values += 0 if model.pae is None else model.pae.size
            require_at_most(n_models, MAX_PREDICTIONS, "or more models")
            require_at_most(n_atoms, MAX_ARCHIVE_ATOMS, "or more atoms in all its models")
            require_at_most(n_values, MAX_PAE_VALUES, "or more values of PAE in all its models")
            scored = model if score is None else replace(model, ranking_score=score)
            runs.setdefault(_run_of(files), []).append(scored)
    return [model for run in runs.values() for model in _in_order(run)]


def _read_confidence_files(
    archive: Archive, paths: tuple[PurePosixPath, ...], *, named: bool
) -> dict[str, Confidence]:
    """Read files by their paths. One that no predictor has `named` counts only with a PAE."""
    found = {}
    for path in paths:
        file = archive.read(path)
        if named or re.search(rb'"(pae|predicted_aligned_error|residue1)"\s*:\s*\[', file.data):
            found[str(path)] = read_confidence(file)
    return found


def _read_model(
    file: InputFile, confidence: Mapping[str, Confidence], named_by: str, b_factors: BFactors
) -> Iterator[Prediction]:
    coordinates = read_coordinates(file, keep_ions=bool(confidence))
    with file.reading():
        predictor = stated_predictor(file.text)
    if predictor in (None, UNKNOWN_PREDICTOR):
        predictor = predictor_by_name(file.filename) or predictor
    if confidence or named_by:
        predictor = named_by or predictor or UNKNOWN_PREDICTOR
    stated = {
        key: value
        for part in confidence.values()
        for key, value in msgspec.structs.asdict(part).items()
        if value is not None
    }
    whole = Confidence(**stated)
    for number, structure in enumerate(coordinates.conformers, start=1):
        scores, pae = dict(coordinates.local_scores), None
        for path, part in confidence.items():
            with blame(f"{path} does not fit {file.filename}", field=file.field):
                if part.pae is not None:
                    rows = _rows(structure, part, len(part.pae))
                    in_order = np.array_equal(rows, np.arange(len(part.pae)))
                    pae = part.pae if in_order else part.pae[np.ix_(rows, rows)]
                if part.plddt is not None and not coordinates.local_scores:
                    values = part.plddt[_rows(structure, part, len(part.plddt))]
                    sites = (site for site, _ in amino_acids(structure))
                    scores = dict(zip(sites, values.tolist(), strict=True))
        with file.reading():
            plddt = convert_to_plddt(
                structure, predictor=predictor, scores=scores, b_factors=b_factors
            )
        n_chains, pairs = len(structure[0]), whole.chain_pair_iptm
        is_predicted = plddt is not None or bool(confidence)
        yield Prediction(
            name=file.filename + (f"#{number}" if len(coordinates.conformers) > 1 else ""),
            structure=structure,
            source=(predictor or UNKNOWN_PREDICTOR) if is_predicted else "",
            plddt=plddt,
            pae=pae,
            iptm=whole.iptm if n_chains > 1 else None,
            ptm=whole.ptm,
            ranking_score=whole.ranking_score,
            chain_pair_iptm=pairs if pairs is not None and len(pairs) == n_chains else None,
            given_names=coordinates.given_names,
            missing=coordinates.missing,
            notices=coordinates.notices,
        )


def _rows(structure: gemmi.Structure, part: Confidence, n_tokens: int) -> Ints:
    chains, numbers = part.token_chains or [], part.token_residues or []
    rows = rows_by_label(structure, chains, numbers) if len(chains) == n_tokens else None
    try:
        return rows_by_count(structure, n_tokens) if rows is None else rows
    except InputError as error:
        error.message += ". Give the model as the predictor wrote it, or move this file away"
        raise


def _with_ranking(files: ModelFiles, archive: Archive) -> tuple[ModelFiles, float | None]:
    """Look a model up in its run's ranking, for its score and for AlphaFold 2's name for it."""
    folder, stem = files.path.parent, model_stem(files.path)
    if files.source == "AlphaFold 2" and files.ranking:
        with blame(str(files.ranking[0])):
            order, scores = _read_alphafold2_ranking(archive.read(files.ranking[0]))
        name = stem.partition("relaxed_")[2]
        if stem.startswith("ranked_") and (rank := int(stem.removeprefix("ranked_"))) < len(order):
            name = order[rank]
            files = files_of_model(files.path, set(archive.paths), f"unrelaxed_{name}")
        return files, scores.get(name)
    if files.source == "AlphaFold 3":
        # The summary files round the score to two digits, which leaves ties.
        sample = _ALPHAFOLD3_SAMPLE.fullmatch(folder.name)
        run = folder.parent if sample else folder
        for path in archive.paths:
            if path.parent == run and path.name.endswith("ranking_scores.csv"):
                with blame(str(path)):
                    by_sample = _read_alphafold3_ranking(archive.read(path))
                if sample:
                    return files, by_sample.get(sample.groups())
                # The model at the top is the best sample; one that was moved there is not.
                if path in files.ranking and not _ALPHAFOLD3_SAMPLE.search(stem):
                    return files, max(by_sample.values(), default=None)
    return files, None


def _read_alphafold2_ranking(file: InputFile) -> tuple[list[str], dict[str, float]]:
    try:
        ranking = msgspec.json.decode(file.data, type=dict[str, list[str] | dict[str, float]])
    except msgspec.MsgspecError as error:
        raise InputError(f"this is not AlphaFold's {ALPHAFOLD2_RANKING} ({error})") from None
    order = [name for name in ranking.get("order", []) if re.fullmatch(r"\w+", name)]
    # The key is "plddts" or "iptm+ptm".
    return order, next((value for value in ranking.values() if isinstance(value, dict)), {})


def _read_alphafold3_ranking(file: InputFile) -> dict[tuple[str, ...], float]:
    try:
        rows = csv.DictReader(io.StringIO(file.text))
        return {(row["seed"], row["sample"]): float(row["ranking_score"]) for row in rows}
    except (KeyError, ValueError, TypeError, csv.Error):
        return {}  # Saved again by a spreadsheet. The summary files have the scores too.


def _run_of(files: ModelFiles) -> tuple[PurePosixPath, str]:
    """Return a key that the models of one run share. Only their scores can be compared."""
    folder = files.path.parent
    if not files.source:
        return files.path, ""
    if _ALPHAFOLD3_SAMPLE.fullmatch(folder.name):
        return folder.parent, files.source
    if model_stem(files.path).endswith("model"):  # AlphaFold 3's best, above its samples.
        return folder, files.source
    job = re.sub(r"(un)?relaxed_|(model_idx|model|rank|ranked)_\d+.*", "", files.path.name)
    return folder, f"{files.source} {job}"


def _in_order(run: list[Prediction]) -> list[Prediction]:
    """Sort a run's models, which stay in the order of their names where the scores are equal."""
    if all(model.ranking_score is not None for model in run):
        run = sorted(run, key=lambda model: -(model.ranking_score or 0.0))
    if run[0].source != "AlphaFold 3":
        return run
    # AlphaFold 3 writes its best sample twice.
    distinct: dict[bytes, Prediction] = {}
    for model in run:
        distinct.setdefault(ca_trace(model.structure).tobytes(), model)
    return list(distinct.values())
