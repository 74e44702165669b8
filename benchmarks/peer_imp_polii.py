"""Place the stalk of RNA polymerase II in IMP's own environment: LINKS.csv CONTOUR FRAMES.

The representation, restraints, moves and annealing are those of the tutorial
(github.com/salilab/imp_tutorial). Ten subunits are held where native.pdb has them, in the frame of
map.mrc, and Rpb4 and Rpb7 move. The tutorial comes with its Gaussians, so fitting those is not
timed: the file `seconds` gets the CPU time of the sampling alone.
"""

import sys
import time
from pathlib import Path

import ihm.cross_linkers
import IMP
import IMP.atom
import IMP.core
import IMP.em
import IMP.isd
import IMP.isd.gmm_tools
import IMP.pmi.io.crosslink
import IMP.pmi.macros
import IMP.pmi.restraints.crosslinking
import IMP.pmi.restraints.em
import IMP.pmi.restraints.stereochemistry
import IMP.pmi.tools
import IMP.pmi.topology

CHAINS = "ABCDEFGHIJKL"
STALK = "DG"
BODIES = {"A": ("1,1140", "1141,1274", "1275,END"), "B": ("1,1102", "1103,END")}
RESIDUES_PER_BEAD = 20  # Of those that the structure lacks.
RESIDUES_PER_GAUSSIAN = 40  # In the stalk. The other subunits have none.
MAP_GAUSSIANS = 50
MAP_POINTS = 20_000  # Drawn from the map to fit those.
LINKER_LENGTH = 21.0  # Å
MAP_WEIGHT = 80.0
STEPS_PER_FRAME = 10


def write_topology() -> None:
    rows = ["|molecule_name|color|fasta_fn|fasta_id|pdb_fn|chain|residue_range|pdb_offset|"]
    for place, chain in enumerate(CHAINS, start=1):
        gaussians = RESIDUES_PER_GAUSSIAN * (chain in STALK)
        for residues in BODIES.get(chain, ("1,END",)):
            files = "sequences.fasta", chain, "native.pdb", chain
            cells = (
                chain,
                "gray",
                *files,
                residues,
                0,
                RESIDUES_PER_BEAD,
                gaussians,
                len(rows),
                place,
            )
            rows.append(f"|{'|'.join(map(str, cells))}||")
    Path("topology.txt").write_text("\n".join(rows) + "\n")


def write_map_gaussians(contour: float) -> None:
    density, gaussians = IMP.em.read_map("map.mrc", IMP.em.MRCReaderWriter()), []
    points, model = IMP.isd.sample_points_from_density(density, MAP_POINTS, contour), IMP.Model()
    IMP.isd.gmm_tools.fit_gmm_to_points(points, MAP_GAUSSIANS, model, gaussians)
    IMP.isd.gmm_tools.write_gmm_to_text(gaussians, "map.txt")


def restraints_on(root: IMP.atom.Hierarchy, table: str) -> list:
    columns = IMP.pmi.io.crosslink.CrossLinkDataBaseKeywordsConverter()
    columns.set_protein1_key("protein1")
    columns.set_protein2_key("protein2")
    columns.set_residue1_key("residue1")
    columns.set_residue2_key("residue2")
    links = IMP.pmi.io.crosslink.CrossLinkDataBase(columns)
    links.create_set_from_file(table)
    shapes = IMP.pmi.restraints.stereochemistry
    molecules = IMP.pmi.tools.get_molecules(root)
    return [
        *(shapes.ConnectivityRestraint(one, scale=2.0, label=one.get_name()) for one in molecules),
        shapes.ExcludedVolumeSphere(root, resolution=10),
        IMP.pmi.restraints.crosslinking.CrossLinkingMassSpectrometryRestraint(
            root_hier=root,
            database=links,
            length=LINKER_LENGTH,
            linker=ihm.cross_linkers.dss,
            slope=0.01,
            resolution=1.0,
        ),
        IMP.pmi.restraints.em.GaussianEMRestraint(
            IMP.pmi.tools.get_densities(root),
            "map.txt",
            scale_target_to_mass=True,
            slope=1e-7,
            weight=MAP_WEIGHT,
        ),
    ]


def main(table: str, contour: float, n_frames: int) -> None:
    IMP.random_number_generator.seed(0)
    write_topology()
    write_map_gaussians(contour)
    model = IMP.Model()
    builder = IMP.pmi.macros.BuildSystem(model)
    builder.add_state(IMP.pmi.topology.TopologyReader("topology.txt"))
    root, freedom = builder.execute_macro(
        max_rb_trans=4.0, max_rb_rot=0.3, max_bead_trans=4.0, max_srb_trans=4.0, max_srb_rot=0.3
    )
    core = IMP.atom.Selection(root, molecules=[name for name in CHAINS if name not in STALK])
    _, held = freedom.disable_movers(
        core.get_selected_particles(), [IMP.core.RigidBodyMover, IMP.pmi.TransformMover]
    )
    IMP.pmi.tools.shuffle_configuration(
        root, excluded_rigid_bodies=held, max_translation=50, cutoff=5.0, niterations=100
    )
    restraints = restraints_on(root, table)
    for restraint in restraints:
        restraint.add_to_model()

    started = time.process_time()
    IMP.pmi.macros.ReplicaExchange(
        model,
        root_hier=root,
        monte_carlo_sample_objects=freedom.get_movers(),
        output_objects=restraints,
        simulated_annealing=True,
        simulated_annealing_minimum_temperature_nframes=200,
        simulated_annealing_maximum_temperature_nframes=20,
        number_of_best_scoring_models=10,
        monte_carlo_steps=STEPS_PER_FRAME,
        number_of_frames=n_frames,
        global_output_directory="output",
    ).execute_macro()
    Path("seconds").write_text(str(time.process_time() - started))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
