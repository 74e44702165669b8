"""Structures as predictors write them: files, folders and archives, with their confidence."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import (
    MAX_ARCHIVE_ATOMS,
    MAX_CONFORMERS,
    MAX_PAE_VALUES,
    MAX_PREDICTIONS,
    max_file_bytes,
    require_at_most,
)
from foldlink.core.structure import amino_acids, ca_trace
from foldlink.formats.archives import Archive
from foldlink.formats.confidence_files import Confidence, read_confidence
from foldlink.formats.coordinates import Coordinates, read_coordinates
from foldlink.formats.files import InputFile
from foldlink.formats.folders import model_stem
from foldlink.formats.model_files import COPY, UNKNOWN_LAYOUT, Listing, ModelFiles
from foldlink.formats.plddt import UNKNOWN_PREDICTOR, BFactors, convert_to_plddt, stated_predictor
from foldlink.formats.predictor_layouts import predictor_by_name
from foldlink.formats.predictor_names import find_models
from foldlink.formats.tokens import rows_by_atom, rows_by_count, rows_by_label

_SAME_PLACE = 0.01  # Å; formats round coordinates differently.
# The parts of a path that differ between the models of one run.
_FOLDER_OF_SAMPLE = re.compile(r"(^|/)seed[-_]\d+(_sample-\d+|/predictions)?$")
_NAME_OF_SAMPLE = re.compile(
    r"(un)?relaxed_|^AlphaLink2_.*|(_seed_\d+)?_sample_\d+.*|(model_idx|model|rank|ranked)_\d+.*"
)
_PAE_OR_IPTM = re.compile(rb'(pae|predicted_aligned_error|"residue1)"\s*:\s*\[|"iptm"\s*:\s*\d')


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
        weighted_tm: 0.8 ipTM + 0.2 pTM, where the predictor ranks by that.
        chain_pair_iptm: (n_chains, n_chains) ipTM, over all chains of `structure` in their order,
            those of ligands and nucleic acids too. NaN where the predictor gives none.
        given_names: As in `Coordinates`.
        missing: As in `Coordinates`.
        notices: What the user should know of how the file was read.
        unread_confidence: Files beside it that may be its confidence, and could not be read.
        left_out: The files of its folder or archive that no model uses, each with the reason.
    """

    name: str
    structure: gemmi.Structure
    source: str = ""
    plddt: Floats | None = None
    pae: Floats | None = None
    iptm: float | None = None
    ptm: float | None = None
    ranking_score: float | None = None
    weighted_tm: float | None = None
    chain_pair_iptm: Floats | None = None
    given_names: Mapping[str, str]
    missing: Mapping[str, Mapping[ResidueId, str]]
    notices: tuple[str, ...] = ()
    unread_confidence: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)


def read_predictions(
    file: InputFile, b_factors: BFactors = BFactors.AUTO, *, max_conformers: int = MAX_CONFORMERS
) -> list[Prediction]:
    """Read every model of a structure file or a zip archive.

    Args:
        file: As `predictor_names.load_input` gives it, also for a folder.
        b_factors: What the B-factors hold. If they are measured, confidence files are not read.
        max_conformers: Models of one file beyond this many are left out, with a notice.

    Returns:
        The models of each run in the predictor's own order, best first. Runs, and files that no
        predictor ranked, are in the natural order of their names.

    Raises:
        InputError: A file is unreadable, or a PAE does not fit its model.
        LimitError: There are too many models, atoms or values of PAE.
    """
    if not file.is_archive:
        files = Listing({}, lambda *_: b"").files_of_model(PurePosixPath(file.filename))
        coordinates = read_coordinates(file, max_conformers=max_conformers)
        return list(_to_predictions(file, coordinates, files, {}, b_factors))
    with file.reading():
        return _read_archive(Archive(file.unpack(max_file_bytes())), b_factors, max_conformers)


def _read_archive(archive: Archive, b_factors: BFactors, max_conformers: int) -> list[Prediction]:
    listed, left_out = find_models(archive)
    runs: dict[tuple[str, str], list[Prediction]] = {}
    forms: dict[tuple[PurePosixPath, str], list[Floats]] = {}
    n_models = n_atoms = n_values = 0
    for files in listed:
        if b_factors == BFactors.MEASURED:
            left_out |= dict.fromkeys(map(str, files.confidence), "--b-factors is 'measured'")
            files = replace(files, confidence=(), unread=())
        confidence, unknown = _read_confidence_files(archive, files)
        left_out |= dict.fromkeys(unknown, UNKNOWN_LAYOUT)
        files = replace(files, unread=(*unknown, *files.unread))
        file = archive.read(files.path)
        coordinates = read_coordinates(
            file, max_conformers=max_conformers, keep_ions=bool(confidence)
        )
        # One model is often there both as mmCIF and as PDB, whose chains may be in another order.
        atoms = np.sort(np.concatenate(list(map(ca_trace, coordinates.conformers))), axis=0)
        earlier = forms.setdefault((files.path.parent, model_stem(files.path)), [])
        if any(x.shape == atoms.shape and np.abs(x - atoms).max() < _SAME_PLACE for x in earlier):
            left_out[file.filename] = COPY
            continue
        earlier.append(atoms)
        for model in _to_predictions(file, coordinates, files, confidence, b_factors):
            n_models += 1
            n_atoms += model.structure[0].count_atom_sites()
            n_values += 0 if model.pae is None else model.pae.size
            require_at_most(n_models, MAX_PREDICTIONS, "or more models")
            require_at_most(n_atoms, MAX_ARCHIVE_ATOMS, "or more atoms in all its models")
            require_at_most(n_values, MAX_PAE_VALUES, "or more values of PAE in all its models")
            runs.setdefault(_run_of(files), []).append(model)
    models = [model for run in runs.values() for model in _in_order(run, left_out)]
    return [replace(model, left_out=left_out) for model in models]


def _read_confidence_files(
    archive: Archive, files: ModelFiles
) -> tuple[dict[str, Confidence], list[str]]:
    """Read a model's files by their paths, and list those that hold nothing known."""
    found = {}
    for path in files.confidence:
        file = archive.read(path)
        # A file that only the user has named for the model may be anything.
        is_confidence = files.source or _PAE_OR_IPTM.search(file.data)
        if is_confidence and (part := read_confidence(file)).stated:
            found[str(path)] = part
    return found, [str(path) for path in files.confidence if str(path) not in found]


def _to_predictions(
    file: InputFile,
    coordinates: Coordinates,
    files: ModelFiles,
    confidence: Mapping[str, Confidence],
    b_factors: BFactors,
) -> Iterator[Prediction]:
    with file.reading():
        predictor = stated_predictor(file.text)
    if predictor in (None, UNKNOWN_PREDICTOR):
        predictor = predictor_by_name(model_stem(files.path)) or predictor
    if confidence or files.source:
        predictor = files.source or predictor or UNKNOWN_PREDICTOR
    parts = (*confidence.values(), files.scores)
    whole = Confidence(**{key: value for part in parts for key, value in part.stated.items()})
    if b_factors == BFactors.MEASURED:
        whole = Confidence(ranking_score=whole.ranking_score)
    for number, structure in enumerate(coordinates.conformers, start=1):
        scores, pae = dict(coordinates.local_scores), None
        for path, part in confidence.items():
            with blame(f"{path} does not fit {file.filename}", field=file.field):
                if part.pae is not None:
                    rows = _rows(structure, part, len(part.pae))
                    in_order = np.array_equal(rows, np.arange(len(part.pae)))
                    pae = part.pae if in_order else part.pae[np.ix_(rows, rows)]
                if part.plddt is not None and not coordinates.local_scores:
                    atoms = rows_by_atom(structure, len(part.plddt))
                    rows = _rows(structure, part, len(part.plddt)) if atoms is None else atoms
                    sites = (site for site, _ in amino_acids(structure))
                    scores = dict(zip(sites, part.plddt[rows].tolist(), strict=True))
        with file.reading():
            plddt = convert_to_plddt(
                structure, predictor=predictor, scores=scores, b_factors=b_factors
            )
        renumbered = _count_from_one(structure) if predictor == "AlphaLink2" else ()
        is_predicted, is_complex = plddt is not None or bool(confidence), len(structure[0]) > 1
        yield Prediction(
            name=file.filename + (f"#{number}" if len(coordinates.conformers) > 1 else ""),
            structure=structure,
            source=(predictor or UNKNOWN_PREDICTOR) if is_predicted else "",
            plddt=plddt,
            pae=pae,
            iptm=whole.iptm if is_complex else None,
            ptm=whole.ptm,
            ranking_score=whole.ranking_score,
            weighted_tm=whole.weighted_tm if is_complex else None,
            chain_pair_iptm=_pair_matrix(whole, [chain.name for chain in structure[0]]),
            given_names=coordinates.given_names,
            missing=coordinates.missing,
            notices=(*coordinates.notices, *renumbered),
            unread_confidence=files.unread,
        )


def _count_from_one(structure: gemmi.Structure) -> tuple[str, ...]:
    """AlphaPulldown numbers the residues of AlphaLink2's chains from 0. Return a notice if so."""
    if any(chain[0].seqid.num != 0 for chain in structure[0]):
        return ()
    for chain in structure[0]:
        for residue in chain:
            residue.seqid = gemmi.SeqId((residue.seqid.num or 0) + 1, residue.seqid.icode)
    for bond in structure.connections:
        for partner in (bond.partner1, bond.partner2):
            partner.res_id.seqid = gemmi.SeqId((partner.res_id.seqid.num or 0) + 1, " ")
    return ("its residues count from 0, and are numbered from 1 here, as in their sequences.",)


def _pair_matrix(whole: Confidence, chains: list[str]) -> Floats | None:
    pairs = whole.chain_pair_iptm
    if isinstance(pairs, dict):
        rows = [[pairs.get((a, b), pairs.get((b, a), np.nan)) for b in chains] for a in chains]
        return np.array(rows)
    return pairs if pairs is not None and len(pairs) == len(chains) else None


def _rows(structure: gemmi.Structure, part: Confidence, n_tokens: int) -> Ints:
    chains, numbers = part.token_chains or [], part.token_residues or []
    rows = rows_by_label(structure, chains, numbers) if len(chains) == n_tokens else None
    try:
        return rows_by_count(structure, n_tokens) if rows is None else rows
    except InputError as error:
        error.message += ". Give the model as the predictor wrote it, or move this file away"
        raise


def _run_of(files: ModelFiles) -> tuple[str, str]:
    """Return a key that the models of one run share. Only their scores can be compared."""
    if not files.source:
        return str(files.path), ""
    folder, stem = _FOLDER_OF_SAMPLE.sub("", str(files.path.parent)) or ".", model_stem(files.path)
    # Only some of AlphaFold 3's samples bear the name of their job.
    is_nameless = files.source == "AlphaFold 3" and stem.endswith("model")
    return folder, files.source + ("" if is_nameless else f" {_NAME_OF_SAMPLE.sub('', stem)}")


def _in_order(run: list[Prediction], left_out: dict[str, str]) -> list[Prediction]:
    """Sort a run's models, which stay in the order of their names where the scores are equal."""
    if all(model.ranking_score is not None for model in run):
        run = sorted(run, key=lambda model: -(model.ranking_score or 0.0))
    if run[0].source != "AlphaFold 3":
        return run
    # AlphaFold 3 writes its best sample twice, and AlphaPulldown may keep the PAE of only one.
    distinct: dict[bytes, Prediction] = {}
    for model in sorted(run, key=lambda model: model.pae is None):
        if distinct.setdefault(ca_trace(model.structure).tobytes(), model) is not model:
            left_out[model.name] = COPY
    return [model for model in run if model.name not in left_out]
