"""Simulated results for the report's tests, made from the haemoglobin example without a search."""

import itertools
import json
from dataclasses import replace

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import RigidTransform, Rotation

from foldlink.core.assembly import (
    Assessment,
    Density,
    Interface,
    MeasuredLink,
    Placement,
    SitePair,
    Symmetry,
    SymmetryOption,
    ViolationGroup,
)
from foldlink.core.crosslinks import End, ResidueId, Site, TableRow
from foldlink.core.evidence import Evidence
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace, join, with_chain_names
from foldlink.crosslinks.mapping import TableOptions
from foldlink.crosslinks.rows import Fate, MappedRow
from foldlink.formats.coordinates import read_structure, write_mmcif
from foldlink.formats.files import InputFile
from foldlink.formats.mrc import write_mrc
from foldlink.plan.job import Request, read_plan
from foldlink.results.build import BuiltModel, build_outcome
from foldlink.results.folder import write_files
from foldlink.results.outcome import FoldedSubunit
from foldlink.results.records import Division, Model, Provenance
from tests.formats.test_predictions import zipped
from tests.support import HEADER, STRUCTURES, text_file

HOSTILE = "=<img src=x onerror=alert(1)>"


def write_folder(outcome, folder):
    for path, content in write_files(outcome):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    for state, own in zip(
        outcome.result.states.states if outcome.states else (), outcome.states, strict=True
    ):
        write_folder(own, folder / state.folder)
    return folder / "report.html"


def _centred(path):
    structure = read_structure(InputFile.load(path))
    for place in structure[0].all():
        place.atom.b_iso = 20
    shift = RigidTransform.from_translation(-ca_trace(structure).mean(axis=0))
    return join([structure], [shift])


def _placed(position, seed):
    return RigidTransform.from_components(position, Rotation.random(rng=seed))


def _interface(structure):
    ca = alpha_carbons(structure)
    sites = list(ca)
    pairs = ((sites[i], sites[j]) for i, j in KDTree(list(ca.values())).query_pairs(8))
    return sorted({site for pair in pairs if pair[0].chain != pair[1].chain for site in pair})


def _assessment(plan, **fields):
    placements = [Placement(chains=(unit.chains[0].name,), spread=6.0) for unit in plan.placed]
    plain = {"links": (), "suggestions": (), "rivals": 0, "farthest_rival": 0.0}
    doubts = ("other poses score nearly as well",)
    plain |= {"confident": False, "doubts": doubts, "placements": tuple(placements)}
    return Assessment(**plain | {k: tuple(v) if type(v) is list else v for k, v in fields.items()})


def outcome_of(plan, models, **arguments):
    inputs = [unit.file for unit in plan.subunits]
    digests = {file.field: file.digest for file in inputs}
    plain = {"folded": {}, "assessment": None, "notices": [], "stages": [], "effort": "standard"}
    provenance = Provenance(version="0", seed=0, input_digests=digests)
    return build_outcome(plan, models, provenance=provenance, inputs=inputs, **plain | arguments)


def chain(*, models=3, linked=True):
    """HBA as if folded, in models that swell by 5% each."""
    native = _centred(STRUCTURES[0])
    residues = [residue for _, residue in amino_acids(native)]
    for number, residue in enumerate(residues):
        for atom in residue:
            atom.b_iso = 70 + 28 * np.sin(number / 15)
    sequence = gemmi.one_letter_code([residue.name for residue in residues])
    table = HEADER + "HBA,7,HBA,11,DSS\nHBA,16,HBA,60,DSS,15\nHBA,11,HBA,90,DSS,20\n"
    plan = read_plan(
        Request(
            inputs=[text_file("HBA.a3m", f">HBA\n{sequence}\n>half\n{sequence[:70]}{'-' * 71}\n")],
            crosslinks=[text_file("links.csv", table)] if linked else [],
        )
    )
    built = []
    for k in range(models):
        structure = native.clone()
        swelling = gemmi.Mat33((np.eye(3) * (1 + k / 20)).tolist())
        structure[0].transform_pos_and_adp(gemmi.Transform(swelling, gemmi.Vec3(40 * k, 0, 0)))
        figures = Model(rank=k + 1, score=k - 100.0, estimated_tm_score=0.7)
        built.append(BuiltModel(figures=figures, structure=structure))
    trace = ca_trace(native)
    distances = np.linalg.norm(trace[:, None] - trace, axis=2)
    folded = FoldedSubunit(
        name="HBA",
        sequence=sequence,
        structure=native,
        alignment=plan.subunits[0].alignment,
        maps=np.triu(1 / (1 + np.exp(distances - 8)), 1) + np.tril(distances),
        prediction=None,
        contact_probability=0.8,
        decoys=3,
        agreement=0.8,
        estimated_tm_score=0.7,
    )
    return outcome_of(plan, built, folded={0: folded})


def dimer():
    """HBB on four sides of HBA, which is divided. HBB's file has a name that is markup."""
    alpha, beta = map(_centred, STRUCTURES)
    name = f"{HOSTILE}.cif"
    files = [("HBA.cif", alpha), (name, beta)]
    inputs = [
        InputFile(filename, write_mmcif(structure), field=f"inputs[{k}]")
        for k, (filename, structure) in enumerate(files)
    ]
    pairs = [(11, 120), (16, 120), (40, 8), (56, 132), (99, 61), (127, 82)]
    rows = [f"HBA,{a},{HOSTILE},{b},DSS,{60 if a < 90 else 12}" for a, b in pairs]
    rows += ["HBA,7,HBA,11,DSS", "HBA,7,HBA,11,DSS", "HBA,7,stranger,5,DSS"]
    plan = read_plan(
        Request(inputs=inputs, crosslinks=[text_file("links.csv", HEADER + "\n".join(rows))])
    )
    sides = [(30, 0, 0), (30, 4, 0), (0, 0, 32), (0, 110, 0)]
    models = []
    for k, side in enumerate(sides):
        structure = join([alpha, beta], [RigidTransform.identity(), _placed(side, 0)])
        figures = Model(
            rank=k + 1,
            score=k,
            probability=0.4 / 2**k,
            clashes=0,
            rmsd_to_best=float(np.linalg.norm(np.subtract(side, sides[0]))),
            source=f"prediction_{k + 1}.cif",
        )
        models.append(
            BuiltModel(figures=figures, structure=structure, interface=_interface(structure))
        )
    grouped = [
        MeasuredLink(
            line=line,
            pair=SitePair(Site("A", ResidueId(a)), Site("B", ResidueId(b))),
            violation_group=1,
        )
        for line, (a, b) in enumerate(pairs[4:], start=6)
    ]
    offsets = 4.0 * (np.indices((15, 15, 15)) - 7)
    cloud = np.exp(-np.square(offsets).sum(axis=0) / 400)
    assessment = _assessment(
        plan,
        links=grouped,
        interfaces=(Interface(chains=("A", "B"), probability=0.42),),
        densities=(Density(path="densities/B.mrc", chains=("B",), ranges=("B:1-146",), level=0.3),),
        violation_groups=(
            ViolationGroup(cause="moved domain", residues=("A:95-135",), chance=0.02),
        ),
    )
    bodies = (("A:1-88",), ("A:95-135",))
    return outcome_of(
        plan,
        models,
        assessment=assessment,
        divisions=[Division(rigid_bodies=bodies, flexible_segments=("A:89-94", "A:136-141"))],
        density_files=[write_mrc(cloud, np.array([1, -7, -7]), 4.0)],
    )


def with_core():
    """Both chains as one subunit, whose α lacks a loop, and the first half of β as another."""
    alpha, beta, half = map(_centred, [*STRUCTURES, STRUCTURES[1]])
    del alpha[0][0][52:62]
    del half[0][0][73:]
    half[0][0].name = "C"
    core = join([alpha, beta], [RigidTransform.identity(), _placed((30, 0, 0), 0)])
    names = {"sp|P69905|HBA_HUMAN": "core.cif:A", "sp|P68871|HBB_HUMAN": "core.cif:B"}
    rows = "".join(f"{name},{k},half,8,DSS\n" for name, k in zip(names, (56, 120), strict=True))
    request = Request(
        inputs=[InputFile(f"{n}.cif", write_mmcif(s)) for n, s in (("core", core), ("half", half))],
        crosslinks=[text_file("links.csv", HEADER + rows)],
        table=TableOptions(protein_map=names),
    )
    plan = read_plan(request)
    structure = join([core, half], [RigidTransform.identity(), _placed((0, 30, 0), 0)])
    model = BuiltModel(figures=Model(rank=1, score=0, probability=0.6), structure=structure)
    interfaces = (Interface(chains=("A", "C"), probability=0.1),)
    return outcome_of(plan, [model], assessment=_assessment(plan, interfaces=interfaces))


def large_complex(subunits=7, links=540, models=3, repeats=1):
    """Subunits on a grid, each a row of `repeats` globins. Links are mostly between neighbours."""
    globin = _centred(STRUCTURES[1])
    shifts = [RigidTransform.from_translation([0, 0, 33.0 * k]) for k in range(repeats)]
    row = join([with_chain_names(globin, [f"R{k}"]) for k in range(repeats)], shifts)
    whole = gemmi.Chain("A")
    for number, (_, residue) in enumerate(amino_acids(row), start=1):
        whole.add_residue(residue).seqid = gemmi.SeqId(number, " ")
    del row[0][:]
    row[0].add_chain(whole)
    content = write_mmcif(with_chain_names(row, "A"))
    names = [f"Rpb{k + 1}" for k in range(subunits)]
    side = int(np.ceil(np.sqrt(subunits)))
    places = 34.0 * np.array([[k % side, k // side, 0] for k in range(subunits)])
    trace = ca_trace(row)
    points = (places[:, None] + trace).reshape(-1, 3)
    rng = np.random.default_rng(0)
    first = rng.choice(len(points), links, replace=False)
    aimed = points[first] + rng.normal(0, 12, (links, 3))
    sites = [f"{name},{number + 1}" for name in names for number in range(len(trace))]
    pairs = zip(first, KDTree(points).query(aimed)[1], strict=True)
    lines = [f"{sites[a]},{sites[b]},,30" for a, b in pairs]
    plan = read_plan(
        Request(
            inputs=[InputFile(f"{name}.cif", content) for name in names],
            crosslinks=[text_file("links.csv", HEADER + "\n".join(lines))],
            rigid=names,
        )
    )
    parts = [unit.structure for unit in plan.subunits]
    built = []
    for k in range(models):
        moved = places + np.outer(
            np.arange(subunits) == subunits - 1, [60.0 * (k - 1) if k > 1 else 2.0 * k, 0, 0]
        )
        structure = join(parts, map(RigidTransform.from_translation, moved))
        figures = Model(
            rank=k + 1, score=k, probability=0.2 / 2**k, clashes=0, rmsd_to_best=12.0 * k
        )
        built.append(BuiltModel(figures=figures, structure=structure))
    built[0] = replace(built[0], interface=_interface(built[0].structure))
    chains = [unit.chains[0].name for unit in plan.subunits]
    interfaces = [
        Interface(chains=(chains[k], chains[k + 1]), probability=0.95 if k < 2 else 0.2)
        for k in range(subunits - 1)
    ]
    return outcome_of(plan, built, assessment=_assessment(plan, interfaces=tuple(interfaces)))


def _piece(first, last):
    """Some residues of HBB, counted from 0, around the origin."""
    structure = _centred(STRUCTURES[1])
    chain = structure[0][0]
    del chain[last:]
    del chain[:first]
    return join([structure], [RigidTransform.from_translation(-ca_trace(structure).mean(axis=0))])


def _on_circle(count, radius):
    turns = Rotation.from_euler("z", np.arange(count)[:, None] * 2 * np.pi / count)
    return [RigidTransform.from_components(turn.apply([radius, 0, 0]), turn) for turn in turns]


def twelve():
    """Chains A to L in a ring, and M left out, with a row of every fate and every kind of doubt.

    Lines 2 to 13 join neighbours. A lacks residues 20 to 22, on which the only link to L ends.
    """
    names = "ABCDEFGHIJKL"
    parts = [with_chain_names(_piece(0, 36), name) for name in names + "M"]
    del parts[0][0][0][19:22]
    rows = [f"{a},8,{b},17,DSS,45" for a, b in itertools.pairwise(names[:11])]
    rows += ["K,8,A,17,DSS,46", "A,21,L,17,DSS,30"]
    rows += ["A,8,G,17,DSS,30", "B,30,H,8,DSS,30", "C,30,H,17,DSS,30", "A,8,A,17,DSS,30"]
    rows += ["M,8,M,17,DSS,30", "B,17,,,DSS"]
    sites = "protein,residues,effect\nB,5-12,interface\nstranger,5,exposed\n"
    plan = read_plan(
        Request(
            inputs=[InputFile(f"{one[0][0].name}.cif", write_mmcif(one)) for one in parts],
            crosslinks=[text_file("links.csv", HEADER + "\n".join(rows))],
            binding_sites=[text_file("sites.csv", sites)],
            rigid=list(names),
        )
    )
    ends = ((End("stranger", ResidueId(5)), End("stranger", ResidueId(9))),)
    lacking = [fate for fate in Fate if fate not in plan.crosslinks.fates()]
    dropped = [
        MappedRow(TableRow(file="links.csv", line=line, pairs=ends), fate)
        for line, fate in enumerate(lacking, start=100)
    ]
    plan = replace(plan, crosslinks=replace(plan.crosslinks, rows=plan.crosslinks.rows + dropped))
    structure = join(parts[:12], _on_circle(12, 38))
    ca = alpha_carbons(structure)
    findings = {13: {"essential": True, "tethered": True}}
    findings[14] = {"suspect": True, "false_probability": 0.8}
    findings[15] = findings[16] = {"violation_group": 1}
    links = [
        MeasuredLink(line=x.line, pair=SitePair(*x.measure(ca).pair), **findings.get(x.line, {}))
        for x in plan.restraints()
    ]
    # Only J and K are placed in doubt. They fit each other.
    touching = [a + b for a, b in zip(names, names[1:] + "A", strict=True)] + ["AC", "BD"]
    doubts = {"IJ": 0.45, "KL": 0.125}
    assessment = _assessment(
        plan,
        links=links,
        interfaces=[Interface(chains=tuple(x), probability=doubts.get(x, 0.95)) for x in touching],
        placements=[Placement(chains=(x,), spread=6.0, places=(0.5, 0.4, 0.05)) for x in names],
        violation_groups=[ViolationGroup(cause="moved domain", residues=("H:5-20",), chance=0.02)],
    )
    model = Model(rank=1, score=0, probability=0.125, clashes=0)
    built = BuiltModel(figures=model, structure=structure, interface=_interface(structure))
    return outcome_of(plan, [built], assessment=assessment)


def _with_pae(name, structure, pae):
    """A prediction as an archive, with its PAE."""
    content = json.dumps({"pae": pae.tolist()}).encode()
    files = {f"{name}.cif": write_mmcif(structure), f"{name}_pae.json": content}
    return InputFile(f"{name}.zip", zipped(files).data)


def confident_trimer():
    """Three copies in a ring. Their PAE is 2 Å, but 20 Å for the last ten aligned residues."""
    piece, pae = _piece(0, 36), np.full((36, 36), 2.0)
    pae[26:] = 20
    plan = read_plan(
        Request(
            inputs=[_with_pae("ring", piece, pae)],
            crosslinks=[text_file("links.csv", HEADER + "ring,8,ring,8,DSS\nring,8,ring,17,DSS")],
            copies={"ring": 3},
            rigid=["ring"],
            symmetry=SymmetryOption(Symmetry(order=3)),
        )
    )
    structure = join([unit.structure for unit in plan.subunits], _on_circle(3, 10))
    chains = [chain.name for chain in structure[0]]
    interfaces = [Interface(chains=(chains[k - 1], chains[k]), probability=0.97) for k in range(3)]
    figures = Model(rank=1, score=0, probability=0.95, conformers=("ring.cif",) * 3)
    return outcome_of(
        plan,
        [BuiltModel(figures=figures, structure=structure, interface=_interface(structure))],
        assessment=_assessment(plan, confident=True, doubts=(), interfaces=interfaces),
    )


def predicted_pair(*, rank):
    """Two predictions of A with B, whose PAE across them is 5 and 25 Å. The latter is model 1."""
    parts = [with_chain_names(_piece(0, 36), "A"), with_chain_names(_piece(60, 100), "B")]
    structure, files = join(parts, _on_circle(2, 10)), []
    for name, across in (("sure", 5.0), ("unsure", 25.0)):
        pae = np.full((76, 76), across)
        pae[:36, :36] = pae[36:, 36:] = 1
        files.append(_with_pae(name, structure, pae))
    table = [text_file("links.csv", HEADER + "A,8,B,66,DSS,30\nA,17,B,95,DSS,5\n")]
    given = {"inputs": files, "rank": True} if rank else {"inputs": [], "predicted": files}
    plan = read_plan(Request(crosslinks=table, **given))
    evidence = Evidence(terms={"interfaces": 0.0}, agreement=1.0) if rank else None
    figures = [
        Model(rank=k, score=k, probability=0.3, source=f"{name}.cif", evidence=evidence)
        for k, name in enumerate(["unsure", "sure"], start=1)
    ]
    models = [BuiltModel(figures=one, structure=structure) for one in figures]
    return outcome_of(plan, models, assessment=_assessment(plan))
