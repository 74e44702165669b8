"""The MSA tier, on the homologues of data/fold mixed into Debian's mmseqs2-examples."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.common import FOLDLINK, chain_tm_score, family_memory, weights
from foldlink import Client
from foldlink.formats.alignments import read_alignment
from foldlink.formats.fasta import split_records
from foldlink.formats.files import InputFile
from scripts.chain_cases import BACKGROUND
from scripts.reference_data import DATA, manifest
from tests.support import Running, serving

TARGETS = [entry["id"] for entry in manifest("fold") if int(entry["msa_rows"]) > 1]
Records = list[tuple[str, str]]


def homologues(target: str) -> Records:
    rows = read_alignment(InputFile.load(DATA / f"fold/{target}/msa.a3m.gz")).rows[1:]
    distinct = dict.fromkeys(row.replace("-", "").replace(".", "").upper() for row in rows)
    return [(f"{target}:{k}", letters) for k, letters in enumerate(distinct) if letters]


def add_database(scratch: Path, name: str, records: Records, *index: str) -> None:
    path = scratch / f"{name}.fasta"
    mixed = random.Random(0).sample(records, len(records))
    path.write_text("".join(f">{title}\n{letters}\n" for title, letters in mixed))
    command = [*FOLDLINK, "database", "add", name, path, "--version", "1", *index]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def watching(server: Running) -> Iterator[list[float]]:
    peaks, done = [0.0], threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            peaks.append(family_memory(server.process.pid))

    (thread := threading.Thread(target=sample)).start()
    yield peaks
    done.set()
    thread.join()


def search(
    scratch: Path, database: str, records: Records, targets: list[str]
) -> tuple[float, float]:
    """Print and return the time and the peak memory."""
    program, recalls, wall = (sys.executable, "-m", "benchmarks.timed_msa"), [], 0.0
    fresh = {"FOLDLINK_KEEP_DAYS": 1e-9}  # Nothing comes from the cache.
    with serving(scratch, "msa", program=program, **fresh) as server, watching(server) as peaks:
        for target in targets:
            out = Path(tempfile.mkdtemp(dir=scratch))
            started = time.monotonic()
            with Client(server.address) as client:
                query = DATA / f"fold/{target}/query.fasta"
                client.search(
                    query, database=database, output=out / "a.a3m", candidates=out / "all"
                )
            wall += time.monotonic() - started
            names = (read_alignment(InputFile.load(path)).names for path in out.glob("all/*"))
            planted = {name for name, _ in records if name.startswith(f"{target}:")}
            found = {name.split("/")[0] for some in names for name in some}
            recalls.append(len(found & planted) / len(planted))
            if not (kept := scratch / f"{database}-{target}").exists():
                out.rename(kept)
        bare = server.metric("bare_seconds_sum")
    print(
        f"{database:8} {len(records):7,} sequences, {len(targets)} queries: recall",
        f"{np.mean(recalls):.2f} (least {min(recalls):.2f}), {wall:.1f} s,",
        f"{wall / bare - 1:+.0%} on the programs' own, {max(peaks) / 1e9:.2f} GB",
        flush=True,
    )
    return wall, max(peaks)


def selection(scratch: Path) -> None:
    """Fold from the usual alignment (E=0.001), and again where selection prefers another."""
    pairs = []
    with Client(weights=weights()) as client:
        for target in TARGETS:
            found, native = scratch / f"fasta-{target}", DATA / f"fold/{target}/native.pdb.gz"
            others = sorted(found.glob("all/*"))
            (unit,) = client.predict(
                found / "a.a3m", candidates=others, output=found / "with"
            ).subunits
            (chosen,) = (scored for scored in unit.alignments if scored.chosen)
            plain = "with" if chosen == unit.alignments[0] else "without"
            if plain == "without":
                client.predict(found / "a.a3m", output=found / plain)
            pairs.append(
                [chain_tm_score(found / run / "model_1.pdb", native) for run in (plain, "with")]
            )
            print(
                f"{target:8} {pairs[-1][0]:.3f} -> {pairs[-1][1]:.3f}  {chosen.label}", flush=True
            )
    print("Mean TM-score without and with selection:", *np.mean(pairs, axis=0).round(3))


def main() -> None:
    parts = ("fasta", "mmseqs2", "hhblits", "growth", "selection")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=parts)
    wanted, planted = parser.parse_args().parts, list(map(homologues, TARGETS))
    background = list(split_records(InputFile.load(BACKGROUND).text))
    records = [record for some in (*planted, background) for record in some]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["FOLDLINK_DATABASES"] = str(scratch / "databases")
        add_database(scratch, "fasta", records)
        if {"fasta", "selection"} & set(wanted):
            search(scratch, "fasta", records, TARGETS)
        if "mmseqs2" in wanted:
            add_database(scratch, "mmseqs2", records, "--index", "mmseqs2")
            search(scratch, "mmseqs2", records, TARGETS)
        if "hhblits" in wanted:
            part = [record for some in planted for record in some[:: -(-len(some) // 100)]]
            part += background[: 2000 - len(part)]
            add_database(scratch, "hhblits", part, "--index", "hhblits")
            search(scratch, "hhblits", part, TARGETS[:4])
        if "growth" in wanted:
            rng = np.random.default_rng(0)
            shuffled = [
                (
                    f"shuffled{k}",
                    rng.permutation(np.frombuffer(letters.encode(), "S1")).tobytes().decode(),
                )
                for k, (_, letters) in enumerate(records * 9)
            ]
            add_database(scratch, "padded", records + shuffled)
            small = search(scratch, "fasta", records, TARGETS[:1] + TARGETS[2:4])
            time_ratio, memory_ratio = np.divide(
                search(scratch, "padded", records + shuffled, TARGETS[:1] + TARGETS[2:4]), small
            )
            print(
                f"Ten times the size: {time_ratio:.1f} × the time, {memory_ratio:.2f} × the memory"
            )
        if "selection" in wanted:
            selection(scratch)


if __name__ == "__main__":
    main()
