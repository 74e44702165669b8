"""Simulated results of one protein that opens: HBB, whose residues from 101 on move by 30 Å."""

from dataclasses import replace

import gemmi

from foldlink.core.evidence import Evidence
from foldlink.core.motions import DemandingLink, Motion, ShapeChange
from foldlink.core.states import StateOrigin
from foldlink.core.structure import amino_acids, join, one_letter
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.coordinates import write_mmcif
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request, read_plan
from foldlink.plan.states import state_variants
from foldlink.results.build import BuiltModel
from foldlink.results.records import Division, Model
from foldlink.results.states import compare_states, with_all_rows
from tests.results.report_cases import _assessment, _centred, _placed, outcome_of
from tests.support import HEADER, STRUCTURES, text_file

SHIFT = 30.0  # Å
MOTION = Motion(
    residues=("B:101-146",),
    shift=SHIFT,
    angle=12.0,
    hinges=("B:99-102",),
    links=(
        DemandingLink(
            file="links.csv", line=4, ends=("B:8", "B:144"), given_distance=24.9, distance=13.3
        ),
    ),
    precision=3.2,
)
CHANGE = ShapeChange(
    chains=("B",),
    probability=0.97,
    rmsd=11.0,
    motions=(MOTION,),
    still=("B:1-100",),
    links=3,
    violated_as_given=1,
)


def shape(*, is_open):
    structure = _centred(STRUCTURES[1])
    for site, residue in amino_acids(structure):
        for atom in residue if is_open and site.residue.number > 100 else ():
            atom.pos += gemmi.Position(SHIFT, 0, 0)
    return structure


def _file(name, *, is_open):
    return InputFile(f"{name}.cif", write_mmcif(shape(is_open=is_open)))


def _table(*rows):
    lines = [f"HBB,{row}" for row in ("8,HBB,17,DSS,30", "66,HBB,82,DSS,30", *rows)]
    return [text_file("links.csv", HEADER + "\n".join(lines))]


def _model(rank, *, is_open, **figures):
    figures = Model(rank=rank, score=rank, probability=0.95 / rank**4, **figures)
    return BuiltModel(figures=figures, structure=shape(is_open=is_open))


def moved():
    """It was given closed, and the link on line 4 opens it. Model 2 is as it was given."""
    request = Request(inputs=[_file("HBB", is_open=False)], crosslinks=_table("8,HBB,144,DSS,20"))
    plan = read_plan(request)
    return outcome_of(
        plan,
        [_model(1, is_open=True), _model(2, is_open=False)],
        assessment=_assessment(plan, confident=True, doubts=(), shape_changes=(CHANGE,)),
        divisions=[Division(rigid_bodies=(("B:1-100",), ("B:101-146",)))],
    )


def conformers():
    """Both shapes are ranked. Lines 4 and 5 are links of the closed one, and line 6 of the open."""
    table = _table("8,HBB,120,DSS,30", "17,HBB,120,DSS,30", "8,HBB,144,DSS,20")
    inputs = [_file("open", is_open=True), _file("closed", is_open=False)]
    sequence = text_file(
        "search.fasta", f">HBB\n{''.join(map(one_letter, shape(is_open=False)[0][0]))}\n"
    )
    plan = read_plan(
        Request(inputs=inputs, crosslinks=table, rank=True, table=TableOptions(sequences=sequence))
    )
    models = [
        _model(
            rank,
            is_open=name == "open",
            source=f"{name}.cif",
            evidence=Evidence(terms={"crosslinks": 0.0}, agreement=0.5),
        )
        for rank, name in enumerate(["closed", "open"], start=1)
    ]
    return outcome_of(plan, models, assessment=_assessment(plan, confident=True, doubts=()))


def conditions(names=("closed", "open")):
    """The same links, each with its condition. The second's model is displaced."""
    rows = ["8,HBB,17,DSS,30,", "66,HBB,82,DSS,30,", f"8,HBB,120,DSS,30,{names[0]}"]
    rows += [f"17,HBB,120,DSS,30,{names[0]}", f"8,HBB,144,DSS,20,{names[1]}"]
    table = f"{HEADER.strip()},state\n" + "".join(f"HBB,{row}\n" for row in rows)
    request = Request(
        inputs=[_file("HBB", is_open=False)], crosslinks=[text_file("links.csv", table)]
    )
    variants = state_variants(read_plan(request), request).each
    opened = _model(1, is_open=True)
    opened = replace(opened, structure=join([opened.structure], [_placed((50, 0, 0), 0)]))
    found = [
        (_model(1, is_open=False), ShapeChange(chains=("B",), probability=0.02, links=4)),
        (opened, CHANGE),
    ]

    def build(k, **more):
        (model, change), plan = found[k], variants[k].plan
        assessment = _assessment(plan, confident=not k, shape_changes=(change,))
        return outcome_of(plan, [model], assessment=assessment, **more)

    outcomes = [build(0), build(1)]
    comparison = compare_states(StateOrigin.CONDITIONS, variants, outcomes)
    return with_all_rows(build(0, states=comparison), outcomes)
