"""Dock B.pdb to A.pdb in IMP's own environment: LINKS.csv FRAMES.

The representation, restraints, moves and annealing are those of the tutorial on RNA polymerase II
(github.com/salilab/imp_tutorial), without its EM map. Only the poses are written, and no
trajectory. Each row of frames.txt has the score, and then the quaternion (w, x, y, z) and the
translation in Å that move B.pdb to its place.
"""

import sys
from pathlib import Path

import ihm.cross_linkers
import IMP
import IMP.pmi.dof
import IMP.pmi.io.crosslink
import IMP.pmi.restraints.crosslinking
import IMP.pmi.restraints.stereochemistry
import IMP.pmi.samplers
import IMP.pmi.tools
import IMP.pmi.topology
import numpy as np

STEPS_PER_FRAME = 10
LINKER_LENGTH = 21.0  # Å. The tutorial's for DSS, which is the reagent of all the cases.


def main(table: str, n_frames: int) -> None:
    IMP.random_number_generator.seed(0)
    model = IMP.Model()
    system = IMP.pmi.topology.System(model)
    state, molecules = system.create_state(), []
    for chain in "AB":
        molecule = state.create_molecule(chain, Path(f"{chain}.txt").read_text(), chain_id=chain)
        resolved = molecule.add_structure(f"{chain}.pdb", chain_id=chain)
        molecule.add_representation(resolved, resolutions=[1, 10])
        molecules.append(molecule)
    root = system.build()

    freedom = IMP.pmi.dof.DegreesOfFreedom(model)
    _, receptor = freedom.create_rigid_body(molecules[0])
    movers, ligand = freedom.create_rigid_body(molecules[1], max_trans=4.0, max_rot=0.3)
    from_input = ligand.get_reference_frame().get_transformation_from()
    IMP.pmi.tools.shuffle_configuration(
        root, excluded_rigid_bodies=[receptor], max_translation=50, cutoff=5.0, niterations=100
    )

    IMP.pmi.restraints.stereochemistry.ExcludedVolumeSphere(root, resolution=10).add_to_model()
    columns = IMP.pmi.io.crosslink.CrossLinkDataBaseKeywordsConverter()
    columns.set_protein1_key("protein1")
    columns.set_protein2_key("protein2")
    columns.set_residue1_key("residue1")
    columns.set_residue2_key("residue2")
    links = IMP.pmi.io.crosslink.CrossLinkDataBase(columns)
    links.create_set_from_file(table)
    IMP.pmi.restraints.crosslinking.CrossLinkingMassSpectrometryRestraint(
        root_hier=root,
        database=links,
        length=LINKER_LENGTH,
        linker=ihm.cross_linkers.dss,
        slope=0.01,
        resolution=1.0,
    ).add_to_model()

    sampler = IMP.pmi.samplers.MonteCarlo(model, movers, 1.0)
    sampler.set_simulated_annealing(1.0, 2.5, 200, 20)  # Two temperatures, and the frames at each.
    restraints, frames = IMP.pmi.tools.get_restraint_set(model), []
    for _ in range(n_frames):
        sampler.optimize(STEPS_PER_FRAME)
        pose = ligand.get_reference_frame().get_transformation_to() * from_input
        score = restraints.evaluate(False)
        frames.append([score, *pose.get_rotation().get_quaternion(), *pose.get_translation()])
    np.savetxt("frames.txt", frames)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
