import numpy as np

from foldlink.core.sequence import AMINO_ACIDS
from foldlink.core.settings import Settings
from foldlink.formats.database import Database, find_database
from foldlink.formats.fasta import read_sequences
from foldlink.formats.files import InputFile
from foldlink_msa import api
from tests.support import EXAMPLE, GLOBINS

ALPHA = read_sequences(InputFile.load(EXAMPLE / "haemoglobin.fasta"))[0].residues
STRANGER = "WCWCYMWPCWHCWMYCUXO"


def search(state, sequence=ALPHA, *databases, progress=None, **settings):
    found = [d if isinstance(d, Database) else find_database(d) for d in databases or [GLOBINS]]
    options = api.SearchOptions(**dict(zip(("database", "metagenomic"), found, strict=False)))
    return api.search(
        sequence, options, settings=Settings(state=state, **settings), progress=progress
    )


def usual(found):
    return next(iter(found.candidates.values()))


def by_search(found):
    return {one: rows for label, rows in found.candidates.items() for one in label.split(", ")}


def targets(alignment):
    return {name.split("/")[0] for name in alignment.names[1:]}


def random_protein(rng, length):
    return "".join(rng.choice(list(AMINO_ACIDS), length))


def family(rng, sequence, name, count, change):
    """FASTA text of simulated relatives, each with a share of its residues drawn anew."""
    rows = (
        "".join(
            np.where(
                rng.random(len(sequence)) < change,
                list(random_protein(rng, len(sequence))),
                list(sequence),
            )
        )
        for _ in range(count)
    )
    return "".join(f">{name}{k}\n{row}\n" for k, row in enumerate(rows))
