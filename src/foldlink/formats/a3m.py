"""Alignments as a3m or aligned FASTA. The first row is the query."""

import itertools
import re

from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_ALIGNMENT_ROWS, require_at_most
from foldlink.core.sequence import INSERTIONS, Alignment, Sequence
from foldlink.formats.fasta import split_records
from foldlink.formats.files import InputFile

_HHSUITE_ANNOTATIONS = {"ss_dssp", "ss_pred", "ss_conf", "sa_dssp", "sa_pred", "sa_conf"}
_COLABFOLD_COMPLEX = re.compile(r"\s*#(\d+(?:,\d+)+\s+[\d,]+|\d+[ \t]+(?:[2-9]|\d\d+))\s")


def read_alignment(file: InputFile) -> Alignment:
    with file.reading():
        text = file.text.rstrip("\0 \n")  # MMseqs2 ends each query's block with a NUL.
        if _COLABFOLD_COMPLEX.match(text) or "\0" in text:
            raise InputError("it aligns several chains; give one alignment for each chain")
        records = (r for r in split_records(text) if r[0] not in _HHSUITE_ANNOTATIONS)
        kept = list(itertools.islice(records, MAX_ALIGNMENT_ROWS + 1))
        require_at_most(len(kept), MAX_ALIGNMENT_ROWS, "or more rows")
        if not kept:
            raise InputError("it holds annotations but no sequence")
        names = [name for name, _ in kept]
        names[0] = names[0] or file.stem or "query"
        rows = [letters.removesuffix("*") for _, letters in kept]
        for number, (name, row) in enumerate(zip(names, rows, strict=True), start=1):
            if stray := re.search(r"[^A-Za-z.*-]", row):
                raise InputError(f"row {number} ({name!r}) holds {stray[0]!r}, not an amino acid")
        query = Sequence(names[0], re.sub("[.-]", "", rows[0]).upper())
        if rows[0] != query.letters and len(set(map(len, rows))) == 1:
            rows = _keep_query_columns(rows)
        rows[0] = query.letters
        for number, (name, row) in enumerate(zip(names, rows, strict=True), start=1):
            width = len(row.encode().translate(None, INSERTIONS))
            if width != len(query.letters):
                raise InputError(
                    f"row {number} ({name!r}) has {width} columns, "
                    f"but the query has {len(query.letters)}"
                )
        return Alignment(tuple(names), tuple(rows))


def _keep_query_columns(rows: list[str]) -> list[str]:
    """Reduce aligned FASTA, where case means nothing, to the columns that the query fills."""
    runs = [slice(*run.span()) for run in re.finditer("[^.-]+", rows[0])]
    return ["".join(row[run] for run in runs).upper().replace(".", "-") for row in rows]


def write_a3m(alignment: Alignment) -> bytes:
    records = zip(alignment.names, alignment.rows, strict=True)
    return "".join(f">{name}\n{row}\n" for name, row in records).encode()
