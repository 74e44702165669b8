"""Building an MMseqs2 or HH-suite database from a FASTA file."""

import shutil
from pathlib import Path

from foldlink.core.errors import SearchError
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink.formats.database import Database, read_blocks
from foldlink_msa.backends.choice import require_proteins
from foldlink_msa.backends.mmseqs import KMER_LENGTH, prefilter_options, require_executable_folder
from foldlink_msa.backends.programs import find_program, run

PREFIX = "db"
_BLOCK_BYTES = 10_000_000
_INDEX_BYTES_PER_RESIDUE = 7  # MMseqs2's own estimate.
_KMER_TABLE_BYTES = 8 * 20**KMER_LENGTH


def build_index(source: Database, kind: str, folder: Path, progress: Progress) -> None:
    """Build a database for a search program.

    Args:
        source: A FASTA database.
        kind: "mmseqs2" or "hhblits".
        folder: An empty folder, which gets files whose names start with PREFIX.
        progress: Takes reports, and can cancel the work.

    Raises:
        InputError: The source is not protein FASTA.
        SearchError: The program is missing or fails, or the disk has no room for the index.
    """
    require_proteins(source)
    build = _build_for_mmseqs if kind == "mmseqs2" else _build_for_hhblits
    build(source, folder, progress)


def _build_for_mmseqs(source: Database, folder: Path, progress: Progress) -> None:
    find_program("mmseqs")
    require_executable_folder(folder)
    with (folder / "source.fasta").open("wb") as plain:
        for text, fraction in read_blocks(source.path, source.name, _BLOCK_BYTES):
            progress.report("reading the sequences", fraction)
            plain.write(text)
    progress.report("indexing")
    run(folder, progress, "mmseqs", "createdb", "source.fasta", PREFIX, "--dbtype", 1)
    (folder / "source.fasta").unlink()
    _require_room_for_index(folder)
    options = prefilter_options(memory_bytes(load_settings()))
    run(folder, progress, "mmseqs", "createindex", PREFIX, "scratch", *options)
    shutil.rmtree(folder / "scratch")


def _require_room_for_index(folder: Path) -> None:
    """Stop now rather than hours later. An index also holds a copy of the sequences and headers."""
    sequences, headers = ((folder / name).stat().st_size for name in (PREFIX, f"{PREFIX}_h"))
    needed = (_INDEX_BYTES_PER_RESIDUE + 1) * sequences + headers + _KMER_TABLE_BYTES
    if (free := shutil.disk_usage(folder).free) < needed:
        raise SearchError(
            f"the MMseqs2 index needs about {needed / 1e9:,.1f} GB of disk, and {free / 1e9:,.1f} "
            "GB are free. Set FOLDLINK_DATABASES to a larger disk, or leave out --index"
        )


def _build_for_hhblits(source: Database, folder: Path, progress: Progress) -> None:
    find_program("cstranslate")
    blocks = read_blocks(source.path, source.name, _BLOCK_BYTES)
    records = (record for text, _ in blocks for record in (b"\n" + text).split(b"\n>")[1:])
    # Entries are numbered, since HH-suite cuts long names short and they would then collide.
    with (
        (folder / f"{PREFIX}_a3m.ffdata").open("wb") as data,
        (folder / f"{PREFIX}_a3m.ffindex").open("w") as index,
    ):
        for number, record in enumerate(records):
            header, _, lines = record.partition(b"\n")
            if sequence := b"".join(lines.split()).upper().translate(None, b"*-."):
                entry = b">%b\n%b\n\0" % (header, sequence)
                index.write(f"{number:012}\t{data.tell()}\t{len(entry)}\n")
                data.write(entry)
    progress.report("indexing, which takes about a tenth of a second for each sequence")
    flags = "-f", "-x", 0.3, "-c", 4, "-I", "a3m"
    run(folder, progress, "cstranslate", *flags, "-i", f"{PREFIX}_a3m", "-o", f"{PREFIX}_cs219")
