"""The JSON and NumPy files in which predictors give pLDDT, PAE and scores. None is unpickled."""

import io
import math
from collections.abc import Callable
from pathlib import PurePosixPath
from tokenize import TokenError
from typing import Any

import msgspec
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_PAE_TOKENS, require_at_most
from foldlink.formats.archives import Archive
from foldlink.formats.files import ZIP_MAGIC, InputFile
from foldlink.formats.npz import HEADER_LOCK

# Each predictor's keys, and the one name that each thing has here.
_NAMES = {
    "pae": "pae",
    "predicted_aligned_error": "pae",
    "plddt": "plddt",
    "confidenceScore": "plddt",
    "token_chain_ids": "token_chains",
    "token_res_ids": "token_residues",
    "iptm": "iptm",
    "ptm": "ptm",
    "ranking_score": "ranking_score",
    "confidence_score": "ranking_score",
    "aggregate_score": "ranking_score",
    "chain_pair_iptm": "chain_pair_iptm",
    "pair_chains_iptm": "chain_pair_iptm",
    "per_chain_pair_iptm": "chain_pair_iptm",
}
_FAULTS = (msgspec.MsgspecError, ValueError, TypeError, KeyError, EOFError, TokenError)


class Confidence(msgspec.Struct, frozen=True, kw_only=True):
    """What a confidence file holds. `formats.tokens` says what a token is.

    Attributes:
        pae: (n_tokens, n_tokens) predicted aligned error, Å, as float32.
        plddt: (n_tokens,) pLDDT, from 0 to 1 or to 100.
        token_chains: Each token's chain, from AlphaFold 3.
        token_residues: Each token's residue number, from AlphaFold 3.
        iptm: Predicted TM-score of the interfaces.
        ptm: Predicted TM-score.
        ranking_score: The score by which the predictor orders its models.
        chain_pair_iptm: (n_chains, n_chains) ipTM.
    """

    pae: Floats | None = None
    plddt: Floats | None = None
    token_chains: list[str] | None = None
    token_residues: list[int] | None = None
    iptm: float | None = None
    ptm: float | None = None
    ranking_score: float | None = None
    chain_pair_iptm: Floats | None = None


def read_confidence(file: InputFile) -> Confidence:
    """Read a JSON, .npz or .npy file of any predictor. Keys of no interest are not parsed.

    Raises:
        InputError: It is damaged, or its PAE is not a square matrix of distances.
    """
    with file.reading():
        try:
            if file.data.startswith(ZIP_MAGIC):
                values = _from_npz(file.data)
            elif file.suffix == ".npy":
                values = {"pae": _read_array(file.data)}
            else:
                values = _from_json(file.data)
            return Confidence(**{k: _CONVERT[k](v) for k, v in values.items() if v is not None})
        except (*_FAULTS, MemoryError, RecursionError) as error:
            raise InputError(f"this is not a readable confidence file ({error})") from None


def _from_npz(data: bytes) -> dict[str, Any]:
    archive = Archive(data)
    members: list[PurePosixPath] = [path for path in archive.paths if path.stem in _NAMES]
    return {_NAMES[path.stem]: _read_array(archive.read(path).data) for path in members}


def _read_array(data: bytes) -> Any:
    with HEADER_LOCK:
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)


def _from_json(data: bytes) -> dict[str, Any]:
    # Python writes NaN, which JSON does not have.
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"NaN", b"null")
    parts = msgspec.json.decode(data, type=dict[str, msgspec.Raw] | list[dict[str, msgspec.Raw]])
    if isinstance(parts, list):  # AlphaFold 2 and its database wrap the object in a list.
        parts = parts[0] if parts else {}
    values = {
        _NAMES[key]: _read_matrix(raw) if _NAMES[key] == "pae" else msgspec.json.decode(raw)
        for key, raw in parts.items()
        if key in _NAMES
    }
    if {"residue1", "distance"} <= parts.keys():  # AlphaFold DB until 2022: one row after another.
        flat = np.fromstring(bytes(parts["distance"])[1:-1], np.float32, sep=",")
        values["pae"] = flat.reshape(math.isqrt(len(flat)), -1)
    return values


def _read_matrix(raw: msgspec.Raw) -> Floats | None:
    """Parse a row at a time: as Python numbers, the whole would take eight times the memory."""
    rows = msgspec.json.decode(raw, type=list[msgspec.Raw] | None)
    if not rows:
        return None
    require_at_most(len(rows), MAX_PAE_TOKENS, "rows of PAE")
    matrix = np.empty((len(rows), len(rows)), np.float32)
    decoder = msgspec.json.Decoder(list[float])
    for index, row in enumerate(rows):
        numbers = decoder.decode(row)
        if len(numbers) != len(rows):
            raise InputError(
                f"its PAE has {len(rows):,} rows, and {len(numbers):,} values in row {index + 1}"
            )
        matrix[index] = numbers
    return matrix


def _square(values: Any) -> Floats:
    matrix = np.asarray(values, np.float32)
    matrix = matrix[0] if matrix.ndim == 3 and len(matrix) == 1 else matrix  # Chai's batch of one.
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"it has an array of shape {matrix.shape} where a square matrix belongs")
    return matrix


def _pae(values: Any) -> Floats:
    matrix = _square(values)
    require_at_most(len(matrix), MAX_PAE_TOKENS, "rows of PAE")
    if not (np.isfinite(matrix).all() and (matrix >= 0).all()):
        raise InputError("its PAE has values that are missing or negative")
    return matrix


def _pair_scores(values: Any) -> Floats:
    if isinstance(values, dict):  # Boltz keys both axes by the chain's index.
        chains = sorted(values, key=int)
        values = [[values[first][second] for second in chains] for first in chains]
    return _square(values)


def _score(value: Any) -> float | None:
    number: float = np.asarray(value, float).item()
    return number if math.isfinite(number) else None


_CONVERT: dict[str, Callable[[Any], Any]] = {
    "pae": _pae,
    "plddt": lambda values: np.asarray(values, float).ravel(),
    "token_chains": lambda values: msgspec.convert(values, list[str]),
    "token_residues": lambda values: msgspec.convert(values, list[int]),
    "iptm": _score,
    "ptm": _score,
    "ranking_score": _score,
    "chain_pair_iptm": _pair_scores,
}
