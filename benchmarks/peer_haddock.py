"""HADDOCK3, set up as in the first scenario of HADDOCK's tutorial on crosslinks.

That is www.bonvinlab.org/education/HADDOCK24/HADDOCK24-Xlinks: each link is an unambiguous Cα
restraint from 0 Å to its bound, centre-of-mass restraints are on, and all else is the default.
HADDOCK3's engine, CNS, is free for non-profit use only.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import ENVIRONMENTS, environment
from benchmarks.peer_case import Atoms, Case, run_peer
from scripts.predicted_cases import quality

VERSION = "2026.10.1"

_RIGID_STAGE = """run_dir = "run"
molecules = ["A.pdb", "B.pdb"]
ncores = 1
postprocess = false
clean = false
[topoaa]
[rigidbody]
sampling = {rigid}
unambig_fname = "links.tbl"
cmrest = true
"""
_REFINEMENT = """[seletop]
select = {refined}
[flexref]
unambig_fname = "links.tbl"
cmrest = true
[emref]
unambig_fname = "links.tbl"
"""
_LIST_BY_SCORE = "[caprieval]\n"


def install() -> Path:
    """Build HADDOCK3 from its source package, unless that has been done. Return its command."""
    if not (ENVIRONMENTS / "haddock/ready").exists():
        with tempfile.TemporaryDirectory() as scratch:
            download = ["download", "--quiet", "--no-deps", "--no-binary", "haddock3"]
            command = [sys.executable, "-m", "pip", *download, f"haddock3=={VERSION}"]
            subprocess.run(command, cwd=scratch, check=True)
            source = Path(scratch, f"haddock3-{VERSION}")
            shutil.unpack_archive(f"{source}.tar.gz", scratch, filter="data")
            # The build would fetch haddock-restraints from GitHub. Docking does not need it.
            setup = source / "setup.py"
            setup.write_text(setup.read_text().replace("self.download_binaries()", "pass"))
            environment("haddock", str(source))
    return ENVIRONMENTS / "haddock/bin/haddock3"


def dock(case: Case, folder: Path, *, rigid: int, refined: int) -> float:
    """Dock `rigid` models, refine the best `refined` of them, and return the CPU seconds."""
    case.write_subunits(folder)
    restraints = (
        f"assign (segid {link.chain1} and resid {link.residue1} and name CA) "
        f"(segid {link.chain2} and resid {link.residue2} and name CA) "
        f"{link.max_distance} {link.max_distance} 0\n"
        for link in case.links
    )
    (folder / "links.tbl").write_text("".join(restraints))
    workflow = _RIGID_STAGE + (_REFINEMENT if refined else "") + _LIST_BY_SCORE
    (folder / "docking.cfg").write_text(workflow.format(rigid=rigid, refined=refined))
    return run_peer([install(), "docking.cfg"], folder)


def models(case: Case, folder: Path) -> Iterator[Atoms]:
    """Yield the models of the last stage, in the order of their HADDOCK scores."""
    (listing,) = folder.glob("run/*_caprieval/capri_ss.tsv")
    with listing.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in sorted(rows, key=lambda row: float(row["score"])):
        yield quality()["atoms"](listing.parent / row["model"])
