"""`foldlink doctor`: a small real job on each engine."""

import platform
import tempfile
import time
from pathlib import Path
from typing import Any, cast

import click
import numpy as np

from foldlink import __version__
from foldlink.cli import options
from foldlink.cli.display import show
from foldlink.client.client import Client
from foldlink.core.engines import ENGINES
from foldlink.core.errors import EngineError, FoldlinkError
from foldlink.core.settings import load_settings
from foldlink.core.structure import ca_trace
from foldlink.core.superposition import rmsd, superpose
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.formats.npz import write_geometry
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.molecule.residues import AMINO_ACID, residue_names

_HELIX = "SPEDVKAIWQHLCRNFYTMLAG"  # Made up, with every amino acid.
_TORSIONS = np.radians([-63, -42, 180])
_MOST_RMSD = 1.5


@click.command()
@click.option(
    "--engine",
    type=click.Choice(ENGINES, case_sensitive=False),
    help="Check this engine alone, and fail if it is missing.",
)
@options.server
def doctor(engine: str | None, server: str | None) -> None:
    """Check the installation by folding a short helix on each engine.

    It needs no network weights and downloads nothing.
    """
    settings = load_settings()
    show(f"Foldlink {__version__} on Python {platform.python_version()}, {platform.platform()}")
    show(f"Home {settings.home}; {settings.threads} cores")
    failed = []
    with Client(server) as client:
        for name in [engine] if engine else ENGINES:
            try:
                show(f"{name}: works. {_fold_helix(client, name)}")
            except FoldlinkError as error:
                absent = isinstance(error, EngineError)
                show(f"{name}: {'not installed' if absent else 'FAILED'}; {error}.")
                failed += [name] if engine or not absent else []
    if failed:
        raise FoldlinkError(f"the check of {' and '.join(failed)} failed")


def _fold_helix(client: Client, engine: str) -> str:
    helix, started = ideal_backbone(np.tile(_TORSIONS, (len(_HELIX), 1))), time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "helix.npz").write_bytes(write_geometry(ideal_geometry(helix)))
        result = client.predict(
            [InputFile("helix.fasta", f">helix\n{_HELIX}\n".encode())],
            geometry=folder / "helix.npz",
            output=folder / "result",
            engine=cast("Any", engine),
            effort="fast",
            models=1,
        )
        model = read_structure(InputFile.load(folder / "result/model_1.cif"))
    trace, atoms = ca_trace(model), model[0].count_atom_sites()
    error = rmsd(superpose(trace, helix[:, 1]).apply(trace), helix[:, 1])
    summary = f"{atoms} atoms, {error:.1f} Å from the ideal helix"
    expected = 1 + sum(len(AMINO_ACID[name].atoms) for name in residue_names(_HELIX))
    if atoms != expected or not error <= _MOST_RMSD:
        raise FoldlinkError(f"the model has {summary}; expected {expected}, within {_MOST_RMSD} Å")
    made_by = (result.stages[-1].provenance or result.provenance).engine
    return f"{summary}, in {time.monotonic() - started:.0f} s ({made_by})."
