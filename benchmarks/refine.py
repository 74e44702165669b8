"""What --refine does to model 1 of the chains in data/fold whose estimate is above 0.6."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import stereochemistry
from benchmarks.common import chain_tm_score, weights
from foldlink import Client
from foldlink.core.confidence import UNCERTAIN
from scripts.reference_data import DATA, load_structure, manifest

COLUMNS = ("estimate", "TM-score", "inverted", "favoured", "overlaps")


def measure(client: Client, case: Path, output: Path, **options: object) -> list[float]:
    (unit,) = client.predict(case / "msa.a3m.gz", output=output, **options).subunits
    model = output / "model_1.pdb"
    quality = stereochemistry.measure(load_structure(model))
    return [unit.estimated_tm_score, chain_tm_score(model, case / "native.pdb.gz"), *quality]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed, table = parser.parse_args().seed, []
    print(f"{'chain':10}", *(f"{name:>9}" for name in (*COLUMNS, *COLUMNS)), " (then refined)")
    with Client(weights=weights()) as client, tempfile.TemporaryDirectory() as scratch:
        for entry in sorted(manifest("fold"), key=lambda entry: int(entry["length"])):
            case, out = DATA / "fold" / entry["id"], Path(scratch, entry["id"])
            plain = measure(client, case, out / "plain", seed=seed)
            if plain[0] > UNCERTAIN:
                table.append(plain + measure(client, case, out / "refined", seed=seed, refine=True))
                print(f"{case.name:10}", *(f"{value:9.3f}" for value in table[-1]), flush=True)
    print(f"{'mean':10}", *(f"{value:9.3f}" for value in np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
