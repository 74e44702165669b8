"""A short integrative docking run in IMP, which prints its CPU time: LINKS.csv SUBUNIT.pdb...

This runs in IMP's own environment. Three runs of four temperatures each make 500 frames of 10
Monte Carlo steps. The temperatures run one after another and do not exchange, which needs no MPI.
"""

import csv
import sys
import time
from pathlib import Path

import IMP
import IMP.atom
import IMP.pmi.dof
import IMP.pmi.restraints.basic
import IMP.pmi.restraints.stereochemistry
import IMP.pmi.samplers
import IMP.pmi.tools
import IMP.pmi.topology

started = time.process_time()
model = IMP.Model()
system = IMP.pmi.topology.System(model)
state, molecules = system.create_state(), []
for path in map(Path, sys.argv[2:]):
    letters = path.with_suffix(".txt").read_text()
    molecules.append(state.create_molecule(path.stem, letters, chain_id=path.stem))
    resolved = molecules[-1].add_structure(str(path), chain_id=path.stem)
    molecules[-1].add_representation(resolved, resolutions=[1])
root = system.build()
freedom = IMP.pmi.dof.DegreesOfFreedom(model)
for molecule in molecules:
    freedom.create_rigid_body(molecule, max_trans=0.7, max_rot=0.3)
volume = IMP.pmi.restraints.stereochemistry.ExcludedVolumeSphere(molecules, resolution=1)
volume.set_weight(4)
volume.add_to_model()
for k, row in enumerate(csv.DictReader(Path(sys.argv[1]).read_text().splitlines())):
    ends = [(int(row[f"residue{e}"]), int(row[f"residue{e}"]), row[f"protein{e}"]) for e in "12"]
    bound = float(row["max_distance"])
    IMP.pmi.restraints.basic.DistanceRestraint(
        root, *ends, distancemin=10, distancemax=bound, label=str(k), weight=0.5
    ).add_to_model()
for temperature in (1.0, 1.36, 1.84, 2.5) * 3:
    IMP.pmi.tools.shuffle_configuration(root, max_translation=50)
    sampler = IMP.pmi.samplers.MonteCarlo(model, freedom.get_movers(), temperature)
    for _ in range(500):
        sampler.optimize(10)
print(time.process_time() - started)
