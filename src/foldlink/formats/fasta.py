"""FASTA sequences, and the record layout that alignments share with them."""

import io
import re
from collections.abc import Iterator

from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_SUBUNITS, require_at_most
from foldlink.core.sequence import Sequence
from foldlink.formats.files import SEQUENCE_TABLE, InputFile


def split_records(text: str) -> Iterator[tuple[str, str]]:
    """Yield each record's name, which is the first word of its header, and its letters."""
    name: str | None = None
    lines: list[str] = []
    for number, line in enumerate(map(str.strip, io.StringIO(text)), start=1):
        if line.startswith(">"):
            if name is not None:
                yield name, "".join(lines)
            name, lines = next(iter(line[1:].split()), ""), []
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
        for name, letters in _named_letters(file.text):
            chains = letters.upper().split(":")
            name = name or file.stem or "query"
            for number, chain in enumerate(chains, start=1):
                label = f"{name}_{number}" if len(chains) > 1 else name
                sequences.append(Sequence(label, chain.removesuffix("*")))
                require_at_most(len(sequences), MAX_SUBUNITS, "or more chains in one job")
    return sequences


def read_search_sequences(file: InputFile) -> dict[str, str]:
    """Read the FASTA file of a crosslink search, whose proteins may be any number and size."""
    with file.reading():
        return {name: letters.upper().rstrip("*") for name, letters in split_records(file.text)}


def _named_letters(text: str) -> Iterator[tuple[str, str]]:
    if not (header := SEQUENCE_TABLE.match(text)):
        yield from split_records(text)
        return
    rows = [line.replace('"', "").split(header[1]) for line in text[header.end() :].split("\n")]
    if not (rows := [cells for cells in rows if "".join(cells).strip()]):
        raise InputError("the table has a header but no rows")
    for name, *letters in rows:
        yield name.strip(), "".join("".join(letters).split())


def read_one_sequence(file: InputFile) -> Sequence:
    sequences = read_sequences(file)
    with file.reading():
        if len(sequences) > 1:
            raise InputError(f"expected one sequence, found {len(sequences)}")
    return sequences[0]


def write_fasta(sequence: Sequence) -> bytes:
    return f">{'_'.join(sequence.name.split())}\n{sequence.letters}\n".encode()
