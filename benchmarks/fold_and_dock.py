"""What fitting a folded chain into its complex does to the models, on pairs of data/interfaces.

One partner is folded from the network's prediction, the other is its unbound structure, and the
crosslinks are simulated. To save time, this runs in one process and leaves out the chains' own
refinement and their last minimization in OpenMM, which holds their Cα atoms.
"""

import zlib
from dataclasses import dataclass

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import AssemblySettings
from foldlink.core.conservation import conservation
from foldlink.core.crosslinks import Link
from foldlink.core.effort import CHAIN_MODELS, EFFORTS, FITTED_MODELS, PEERS
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink.core.structure import alpha_carbons, with_chain_names
from foldlink.molecule.internal import backbone_torsions
from foldlink.molecule.kernel.chain import build_chain
from foldlink.molecule.packing import Packing, pack
from foldlink.molecule.subunits import Conformer
from foldlink_assembly.api import Subunit, assemble
from foldlink_assembly.model.bodies import to_body
from foldlink_folding import confidence
from foldlink_folding.built_in import BuiltIn, final_restraints
from foldlink_folding.fitting import Fitter, surroundings_of
from foldlink_folding.kernel.minimizer import restraint_energy
from foldlink_folding.models import chain_of, read_backbone, to_structure
from foldlink_folding.protocol import Target
from foldlink_folding.restraints import build_restraints
from scripts.chain_cases import searched_cases
from scripts.interface_cases import ACCEPTABLE, simulate_links
from scripts.predicted_cases import heavy_atoms, quality
from scripts.reference_data import DATA, load_structure

# The single domains with a contact probability above 0.6, one for each complex.
CHAINS = (
    *("1EAW_B", "1GCQ_A", "1F51_B", "1MAH_B", "2JEL_B", "2MTA_B"),
    *("1KXQ_B", "2I25_A", "1KAC_B", "1BKD_B", "1HCF_B", "1RV6_B"),
)


@dataclass(frozen=True, kw_only=True)
class FoldedPartner:
    target: Target
    chain: str
    plddt: Floats  # (n_residues,)

    def structure(self, backbone: Floats, packing: Packing) -> gemmi.Structure:
        atoms = to_structure(self.target.sequence, packing.atoms(backbone), self.plddt)
        return with_chain_names(atoms, [self.chain])


def fold(name: str, target: Target) -> tuple[list[Floats], list[Floats]]:
    """Return the backbones of a chain's models, best first, and the Cα atoms of their peers."""
    print(name, end=" ", flush=True)
    engine = BuiltIn(target, Progress())
    decoys = [engine.fold(index, 0) for index in range(EFFORTS["standard"].decoys)]
    best = sorted(decoys, key=lambda decoy: decoy.energy)[:CHAIN_MODELS]
    relaxed = [engine.add_side_chains(decoy.backbone, 0) for decoy in best]
    terms = final_restraints(build_restraints(target.geometry))
    relaxed.sort(key=lambda r: r[2] + restraint_energy(build_chain(backbone_torsions(r[0])), terms))
    return [backbone for backbone, *_ in relaxed], [d.backbone[:, 1] for d in decoys[:PEERS]]


def dock(
    partner: gemmi.Structure, shapes: list[gemmi.Structure], links: list[Link], msa: Alignment
) -> list[gemmi.Structure]:
    conformers = [Conformer(name=str(k), structure=shape) for k, shape in enumerate(shapes)]
    conserved = dict(zip(alpha_carbons(shapes[0]), conservation(msa.encode()), strict=True))
    folded = Subunit(conformers=conformers, predicted=True, conservation=conserved)
    found = assemble([Subunit.whole(partner), folded], links, AssemblySettings(brief=True))
    print(*(f"p {one.probability:.2f}" for one in found.assessment.interfaces), end=" ")
    return [model.structure for model in found.models]


def measure(name: str, target: Target, msa: Alignment) -> list[list[float]]:
    """Return the DockQ of each model, before fitting and after."""
    code, chain = name.split("_")
    bound, unbound = (
        load_structure(DATA / f"interfaces/{code}_{state}.pdb.gz") for state in ("bound", "unbound")
    )
    for number, residue in enumerate([r for r in bound[0][chain] if r.get_ca()], start=1):
        residue.seqid = gemmi.SeqId(number, " ")
    partner = chain_of(unbound, "AB".replace(chain, ""))
    backbones, peers = fold(name, target)
    plddt = confidence.estimate(target.geometry, backbones[0], peers).residues
    folded = FoldedPartner(target=target, chain=chain, plddt=plddt)
    shapes = [
        folded.structure(b, pack(target.names, b, np.random.default_rng(0))) for b in backbones
    ]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    links = [link for link, _ in simulate_links(bound, [to_body(partner), to_body(shapes[0])], rng)]

    before, fitter = dock(partner, shapes, links, msa), Fitter(target, Progress())
    for model in before[:FITTED_MODELS]:
        backbone, around = (
            read_backbone(chain_of(model, chain))[1],
            surroundings_of(model, chain, links),
        )
        shapes.append(folded.structure(*fitter.fit(backbone, around, 0)))
    native, dockq = heavy_atoms(bound), quality()["dockq"]
    return [
        [dockq(heavy_atoms(model), native, "A", "B") for model in models]
        for models in (before, dock(partner, shapes, links, msa))
    ]


def main() -> None:
    cases, table = {case.chain: case for case in searched_cases()}, []
    print("The interface's probability, and DockQ of model 1 and of the best: unfitted, and fitted")
    for name in CHAINS:
        target = Target(sequence=cases[name].letters, geometry=cases[name].geometry())
        both = measure(name, target, cases[name].alignment())
        table.append([q for scores in both for q in (scores[0], max(scores))])
        print(*(f"{value:6.2f}" for value in table[-1]), flush=True)
    print("mean  ", *(f"{value:6.2f}" for value in np.mean(table, axis=0)))
    print("right ", *(f"{count:6}" for count in (np.array(table) >= ACCEPTABLE).sum(axis=0)))


if __name__ == "__main__":
    main()
