"""Accuracy and stereochemistry of the first model of each chain in data/fold, through the service.

Last comes T1008 from the geometry that the trRosetta authors released.
"""

import argparse
import gzip
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import stereochemistry
from benchmarks.common import chain_tm_score, weights
from foldlink import Client
from foldlink.formats.coordinates import write_pdb
from foldlink.formats.files import InputFile
from foldlink.plan.subunits import read_subunits
from scripts.reference_data import DATA, load_structure, manifest


def authors_tm_score(model: Path, reference: Path) -> float:
    (subunit,) = read_subunits([InputFile("native", gzip.decompress(reference.read_bytes()))])
    native = model.with_name("native.pdb")
    native.write_bytes(write_pdb(subunit.structure))
    printed = subprocess.check_output(["TMscore", model, native], text=True)
    return float(re.search(r"TM-score\s+= (\S+)", printed)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--restraints", default="all")
    parser.add_argument("--single-sequence", action="store_true", help="ignore the alignments")
    parser.add_argument("--tmscore", action="store_true", help="also run Debian's TMscore")
    options = parser.parse_args()
    columns = ["decoys", "estimate", "TM-score", "inverted", "favoured", "overlaps"]
    columns += ["TMscore"] * options.tmscore
    print(f"{'chain':10}{'length':>7}{'rows':>7}", *(f"{name:>9}" for name in columns))
    job = {"effort": options.effort, "seed": options.seed, "restraints": options.restraints}
    table = []
    with Client(weights=weights()) as client, tempfile.TemporaryDirectory() as scratch:
        for entry in manifest("fold"):
            case, out = DATA / "fold" / entry["id"], Path(scratch, entry["id"])
            (unit,) = client.predict(
                case / ("query.fasta" if options.single_sequence else "msa.a3m.gz"),
                output=out,
                single_sequence=options.single_sequence,
                **job,
            ).subunits
            pair = out / "model_1.pdb", case / "native.pdb.gz"
            quality = stereochemistry.measure(load_structure(pair[0]))
            table.append([unit.decoys, unit.estimated_tm_score, chain_tm_score(*pair), *quality])
            if options.tmscore:
                table[-1].append(authors_tm_score(*pair))
            figures = (f"{value:9.3f}" for value in table[-1])
            print(f"{case.name:10}{unit.residues:7}{unit.alignment_rows:7}", *figures, flush=True)
        print(f"{'mean':24}", *(f"{value:9.3f}" for value in np.mean(table, axis=0)))
        case, out = DATA / "rosetta", Path(scratch, "released")
        client.predict(case / "T1008.fasta", geometry=case / "T1008.npz", output=out, **job)
        score = chain_tm_score(out / "model_1.pdb", case / "T1008-D1.pdb")
        print(f"T1008 from the authors' geometry: TM-score {score:.3f}")


if __name__ == "__main__":
    main()
