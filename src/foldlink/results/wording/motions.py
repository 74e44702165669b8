"""What the verdict says of a subunit's shape: what has moved and why, or that nothing had to."""

from collections.abc import Iterator

from foldlink.core.assembly import Assessment
from foldlink.core.motions import DemandingLink, Motion, ShapeChange
from foldlink.results.links import name_row
from foldlink.results.protein_names import ProteinNames, counted
from foldlink.results.ranking import format_probability
from foldlink.results.result_data import ResultData
from foldlink.results.wording.clauses import Opening, follow_links, judge_pose, states_command

_MAX_NAMED_LINKS = 3


def shape_changes(result: ResultData) -> tuple[ShapeChange, ...]:
    """Return what the evidence says of the shapes of a result's subunits."""
    return result.assessment.shape_changes if result.assessment else ()


def list_motions(result: ResultData) -> list[Motion]:
    """List the motions of all subunits. The verdict and the report number them so, from 1."""
    return [motion for change in shape_changes(result) for motion in change.motions]


def name_motion(number: int) -> str:
    """Name a motion."""
    return f"motion {number}"


def open_on_shape(result: ResultData, assessment: Assessment) -> Opening:
    """Sum up a job that had one subunit, and could move its parts."""
    (change,) = assessment.shape_changes
    protein = ProteinNames(result.subunits).whole(change.chains)
    judged = f"{judge_pose(result.models[0], assessment)}."
    if change.has_moved:
        return Opening(
            f"{protein} differs from the given structure, with a probability of "
            f"{format_probability(change.probability)}: {_main_change(result, change)}.",
            "Do not rely on the hinges' atoms, or on new contacts between single residues."
            if assessment.confident
            else f"Do not rely on the exact shape, as m{judged[1:]}",
            _follow_motion(result, assessment, change),
        )
    if not change.explained:
        command = states_command(result)
        return Opening(
            f"The given structure of {protein} violates {change.violated} of "
            f"{counted(change.links, 'crosslink')}, which is too many to be false.",
            "No motion about a hinge explains them, so model 1 is still the given structure.",
            "Next, check the table's numbering, and whether the protein forms an oligomer"
            + f"; or try a mixture with {command}" * bool(command)
            + ".",
        )
    tests = [f"satisfies {change.links - change.violated} of {counted(change.links, 'crosslink')}"]
    tests = tests * bool(change.links) + ["fits the map"] * bool(assessment.em_map)
    return Opening(
        f"The given structure of {protein} explains the data: it {' and '.join(tests)}.",
        "Do not take this to rule out a motion that the data cannot see."
        if assessment.confident
        else judged,
        follow_links(result, assessment)
        or "Next, if you expect a motion, look for crosslinks between the parts that would move.",
    )


def describe_shapes(result: ResultData, *, pooled: bool) -> Iterator[str]:
    """Say what has moved, how far, about which residues, and what demands it."""
    names, number = ProteinNames(result.subunits), 0
    for change in shape_changes(result):
        if not change.has_moved:
            continue
        protein = (names.subunit if result.is_complex else names.whole)(change.chains)
        counts = (
            f" Of {counted(change.links, 'crosslink')} within it, the given structure violates "
            f"{change.violated_as_given}, and model 1 violates {change.violated}."
        )
        yield (
            f"{protein} lies {change.rmsd:.1f} Å (Cα RMSD) from the given structure."
            + counts * bool(change.links)
        )
        for motion in change.motions:
            number += 1
            yield f"In {name_motion(number)}, {_describe_motion(motion, names, pooled=pooled)}"
        if change.bend:
            yield f"The map bends {protein} by {change.bend:.1f} Å along its soft modes."


def _main_change(result: ResultData, change: ShapeChange) -> str:
    if not change.motions:
        return f"the map bends it by {change.bend:.1f} Å"
    first, *others = change.motions
    moved = f"{ProteinNames(result.subunits).part(first.residues)} moved by {first.shift:.0f} Å"
    return moved + f", and {counted(len(others), 'other part')} by less" * bool(others)


def _follow_motion(result: ResultData, assessment: Assessment, change: ShapeChange) -> str:
    if assessment.violation_groups and (step := follow_links(result, assessment)):
        return step
    if not change.motions:
        return "Next, look at the model over the given structure, in the map."
    if assessment.confident:
        return "Next, test the motion by experiment, such as by mutating its hinge."
    return "Next, look for more crosslinks between the part that moved and the rest."


def _describe_motion(motion: Motion, names: ProteinNames, *, pooled: bool) -> str:
    about = f", about {names.part(motion.hinges)}" * bool(motion.hinges)
    sentences = [
        f"{names.part(motion.residues)} moved by {motion.shift:.0f} Å and turned by "
        f"{motion.angle:.0f}°{about}."
    ]
    if links := motion.links:
        named = [_name_link(link, names, pooled=pooled) for link in links[:_MAX_NAMED_LINKS]]
        more = f"; and {len(links) - len(named)} more" * (len(links) > len(named))
        demand = "demand" if links[1:] or motion.by_map else "demands"
        sentences.append(
            f"{'The map and ' * motion.by_map}{counted(len(links), 'link')} {demand} it: "
            f"{'; '.join(named)}{more}."
        )
    else:
        sentences.append("The map demands it." if motion.by_map else "No link demands it alone.")
    if motion.precision is not None:
        sentences.append(f"Its place is uncertain by about {max(motion.precision, 1):.0f} Å.")
    return " ".join(sentences)


def _name_link(link: DemandingLink, names: ProteinNames, *, pooled: bool) -> str:
    return (
        f"{' – '.join(names.ranges([end]) for end in link.ends)} on "
        f"{name_row(link.file, link.line, pooled=pooled)}, from {link.given_distance:.0f} to "
        f"{link.distance:.0f} Å"
    )
