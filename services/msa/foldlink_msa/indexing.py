"""Building an MMseqs2 or HH-suite database from a FASTA file."""

import shutil
from pathlib import Path

from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink.formats.database import Database, read_blocks
from foldlink_msa.backends.mmseqs import SENSITIVITY, memory_limit
from foldlink_msa.backends.programs import find_program, run

PREFIX = "db"
_BLOCK_BYTES = 10_000_000


def build_index(source: Database, kind: str, folder: Path, progress: Progress) -> None:
    """Write files that start with PREFIX into the empty `folder`."""
    for name in ("mmseqs",) if kind == "mmseqs2" else ("cstranslate",):
        find_program(name)
    blocks = read_blocks(source.path, source.name, _BLOCK_BYTES)
    if kind == "mmseqs2":
        with (folder / "source.fasta").open("wb") as plain:
            for text, fraction in blocks:
                progress.report("reading the sequences", fraction)
                plain.write(text)
        progress.report("indexing")
        run(folder, progress, "mmseqs", "createdb", "source.fasta", PREFIX, "--dbtype", 1)
        (folder / "source.fasta").unlink()
        limit = memory_limit(memory_bytes(load_settings()))
        run(folder, progress, "mmseqs", "createindex", PREFIX, "scratch", "-s", SENSITIVITY, *limit)
        shutil.rmtree(folder / "scratch")
        return
    # Entries are numbered, since HH-suite cuts long names short and they would then collide.
    with (
        (folder / f"{PREFIX}_a3m.ffdata").open("wb") as data,
        (folder / f"{PREFIX}_a3m.ffindex").open("w") as index,
    ):
        records = (record for text, _ in blocks for record in (b"\n" + text).split(b"\n>")[1:])
        for number, (header, _, lines) in enumerate(record.partition(b"\n") for record in records):
            if letters := b"".join(lines.split()).upper().translate(None, b"*-."):
                entry = b">%b\n%b\n\0" % (header, letters)
                index.write(f"{number:012}\t{data.tell()}\t{len(entry)}\n")
                data.write(entry)
    progress.report("indexing, which takes about a tenth of a second for each sequence")
    flags = "-f", "-x", 0.3, "-c", 4, "-I", "a3m"
    run(folder, progress, "cstranslate", *flags, "-i", f"{PREFIX}_a3m", "-o", f"{PREFIX}_cs219")
