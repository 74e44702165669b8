"""Simulated results with a map, made from the haemoglobin example without a search."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import RigidTransform

from foldlink.core.em_map import EmMapFiles, EmMapFit, SubunitFit
from foldlink.core.structure import ca_trace, join
from foldlink.formats.coordinates import write_mmcif
from foldlink.formats.files import InputFile
from foldlink.formats.mrc import write_mrc
from foldlink.plan.job import Request, read_plan
from foldlink.results.build import BuiltModel
from foldlink.results.records import Model
from tests.results.report_cases import HOSTILE, _assessment, _centred, _placed, outcome_of
from tests.support import HEADER, STRUCTURES, text_file

SPACING = 4.0  # Å
FIRST_VOXEL = np.array([15, -22, -12])
ALPHA_AT, BETA_AT, STRANGER_AT = (100, -40, 0), (130, -40, 0), (115, -10, 0)  # Å
FIT = EmMapFit(
    file=f"{HOSTILE}.mrc",
    resolution=15.0,
    fitted_resolution=16.0,
    contour=0.2,
    correlation=0.87,
    fits=True,
    elements=120,
    hand_lead=8.0,
    unexplained=0.04,
    subunits=(
        SubunitFit(chains=("A",), correlation=0.91, inside=0.85, log_likelihood=40.0, placed=True),
        SubunitFit(chains=("B",), correlation=0.78, inside=0.7, log_likelihood=25.0),
    ),
)


def _density(points):
    voxels = np.rint(points / SPACING - FIRST_VOXEL).astype(int)
    counts = np.zeros((28, 28, 24))
    np.add.at(counts, tuple(voxels.T), 1)
    return gaussian_filter(counts, 1.0)


def in_map(*, linked=True):
    """HBA and HBB in a map that also holds a stranger. In model 2, both move 20 Å along z."""
    parts = dict(zip(("HBA", "HBB"), map(_centred, STRUCTURES), strict=True))
    table = text_file("links.csv", HEADER + "HBA,11,HBB,120,DSS,60\nHBA,99,HBB,61,DSS,60\n")
    inputs = [InputFile(f"{name}.cif", write_mmcif(one)) for name, one in parts.items()]
    plan = read_plan(Request(inputs=inputs, crosslinks=[table]))
    if not linked:
        plan = replace(plan, crosslinks=None, notices=())
    first = join(parts.values(), [_placed(ALPHA_AT, 0), _placed(BETA_AT, 1)])
    second = join([first], [RigidTransform.from_translation([0, 0, 20])])
    models = [
        BuiltModel(figures=Model(rank=k, score=k, probability=0.6 / k, clashes=0), structure=one)
        for k, one in enumerate([first, second], start=1)
    ]
    left = _density(ca_trace(parts["HBA"]) + STRANGER_AT)
    left *= 0.3 / left.max()
    maps = (_density(ca_trace(first)) + left, left)
    return outcome_of(
        plan,
        models,
        assessment=_assessment(plan, em_map=FIT),
        em_map_files=EmMapFiles(*(write_mrc(one, FIRST_VOXEL, SPACING) for one in maps)),
    )
