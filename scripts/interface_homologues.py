"""Alignments for the partners of the complexes that the second stage of ranking is fitted to."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from foldlink.core.sequence import Alignment

_SEARCH = ("-s", "5.7", "-e", "0.001", "--max-seqs", "300", "-v", "1")
_COLUMNS = "query,qstart,qaln,taln"


def find_homologues(sequences: Mapping[str, str], database: Path) -> dict[str, Alignment]:
    """Search a FASTA file with MMseqs2, once for all the named sequences."""
    rows = {name: [sequence] for name, sequence in sequences.items()}
    with tempfile.TemporaryDirectory() as scratch:
        queries, hits = Path(scratch, "queries.fasta"), Path(scratch, "hits.tsv")
        queries.write_text("".join(f">{name}\n{letters}\n" for name, letters in sequences.items()))
        command = ["mmseqs", "easy-search", queries, database, hits, scratch, *_SEARCH]
        subprocess.run([*map(str, command), "--format-output", _COLUMNS], check=True)
        for name, start, query, hit in map(str.split, hits.read_text().splitlines()):
            matched = "".join(b for a, b in zip(query, hit, strict=True) if a != "-")
            rows[name].append(("-" * (int(start) - 1) + matched).ljust(len(sequences[name]), "-"))
    return {name: Alignment((name,) * len(own), tuple(own)) for name, own in rows.items()}
