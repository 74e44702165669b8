"""FASTA sequences, and the record layout that alignments share with them."""

import io
import re
from collections.abc import Iterable, Iterator

from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_SUBUNITS, require_at_most
from foldlink.core.names import first_word, is_decoy
from foldlink.core.sequence import Sequence
from foldlink.formats.files import InputFile
from foldlink.formats.tables.grids import possible_headers, text_rows


def split_records(text: str, *, whole_headers: bool = False) -> Iterator[tuple[str, str]]:
    """Yield the name and the sequence of each record, as they are written.

    Args:
        text: FASTA, or an alignment in its layout.
        whole_headers: Give a record's whole header as its name, and not only the first word.

    Raises:
        InputError: There is no record, a sequence has no header, or this is a PIR file.
    """
    name: str | None = None
    lines: list[str] = []
    for number, line in enumerate(map(str.strip, io.StringIO(text)), start=1):
        if line.startswith(">"):
            if name is not None:
                yield name, "".join(lines)
            if line.startswith((">P1;", ">F1;")):
                raise InputError("this is a PIR file; save it as FASTA")
            name, lines = line[1:].strip() if whole_headers else first_word(line[1:].strip()), []
        elif line.startswith(("#", ";")):
            continue
        elif name is not None:
            lines.extend(line.split())
        elif re.fullmatch(r"[A-Za-z][A-Za-z*-]{19,}", line):
            # Other text above the first header is a title, but this would be a lost sequence.
            raise InputError(f"line {number} holds a sequence with no '>name' line above it")
    if name is None:
        raise InputError("no line starts with '>', so it holds no sequence")
    yield name, "".join(lines)


def read_sequences(file: InputFile) -> list[Sequence]:
    """Read every chain. Those that ':' separates within a record become NAME_1, NAME_2, ..."""
    sequences = []
    with file.reading():
        for name, residues in _named_sequences(file.text):
            chains = residues.upper().split(":")
            name = name or file.stem or "query"
            for number, chain in enumerate(chains, start=1):
                label = f"{name}_{number}" if len(chains) > 1 else name
                sequences.append(Sequence(label, chain.removesuffix("*"), name))
                require_at_most(len(sequences), MAX_SUBUNITS, "or more chains in one job")
    return sequences


def read_search_sequences(file: InputFile) -> list[tuple[str, str]]:
    """Read the headers and sequences of a crosslink search's FASTA file, without its decoys."""
    with file.reading():
        records = split_records(file.text, whole_headers=True)
        return [
            (header, re.sub("[^A-Z]", "", residues.upper()))
            for header, residues in records
            if not is_decoy(header)
        ]


def _named_sequences(text: str) -> Iterable[tuple[str, str]]:
    """Read FASTA, or a table with the columns id and sequence, as ColabFold takes."""
    if re.search(r"^[ \t]*>", text, re.MULTILINE):
        return split_records(text)
    lines = text.split("\n")
    for number, delimiter, header in possible_headers(lines):
        words = [cell.lower() for cell in header]
        if delimiter != " " and {"id", "sequence"} <= set(words):
            rows = (
                dict(zip(words, cells, strict=False))
                for _, cells in text_rows(lines, number, delimiter)
                if any(cells) and cells != header
            )
            if records := [
                (row.get("id", ""), "".join(row.get("sequence", "").split())) for row in rows
            ]:
                return records
            raise InputError("the table has a header but no rows")
    raise InputError("no line starts with '>', and no header names the columns id and sequence")


def read_one_sequence(file: InputFile) -> Sequence:
    """Read a file that must hold exactly one chain."""
    sequences = read_sequences(file)
    with file.reading():
        if len(sequences) > 1:
            raise InputError(f"expected one sequence, found {len(sequences)}")
    return sequences[0]


def write_fasta(sequence: Sequence) -> bytes:
    """Write one record, with underscores for any spaces in its name."""
    return f">{'_'.join(sequence.name.split())}\n{sequence.residues}\n".encode()
