"""The methods paragraph's sentences on a map, motions, states and numbers of copies."""

from collections.abc import Iterator

from foldlink.core.em_map import Hand
from foldlink.core.states import StateOrigin
from foldlink.results.protein_names import ProteinNames, in_words
from foldlink.results.result_data import ResultData
from foldlink.results.wording.copies import name_trial
from foldlink.results.wording.em_map import map_fit
from foldlink.results.wording.motions import shape_changes
from foldlink.results.wording.states import name_state


def report_map(result: ResultData) -> Iterator[str]:
    """Say how any map was weighed, and which of its hands was used."""
    if (fit := map_fit(result)) is None:
        return
    yield (
        f"The EM map {fit.file}, of {fit.resolution:g} Å resolution, was compared with each "
        f"model's density by a likelihood with inferred scale and noise, over {fit.elements:,} "
        f"independent elements and at a fitted resolution of {fit.fitted_resolution:.1f} Å."
    )
    if fit.hand_lead is not None and fit.hand is Hand.EITHER:
        yield "Both hands of the map fitted about as well, and it was used as given."
    elif fit.hand_lead is not None:
        used = "its mirror image" if fit.hand is Hand.MIRRORED else "the given one"
        yield (
            f"Both hands of the map were tried, and {used} was used, which led by "
            f"{fit.hand_lead:.1f} in log likelihood."
        )


def report_hinge_search(result: ResultData) -> Iterator[str]:
    """Say how the parts of one subunit were moved."""
    yield (
        "Parts that can move were found from the slow modes of the contact network, the chains' "
        "ends and any given or predicted domains."
    )
    if result.crosslink_fates:
        yield (
            "Their motions about hinges were sampled by sequential Monte Carlo, and kept only if "
            "the evidence favoured them over the given structure."
        )
    if map_fit(result):
        yield (
            "Rigid parts and elastic-network modes were fitted to the map, and each was kept only "
            "if it gained more than its degrees of freedom would gain from noise."
        )


def report_motions(result: ResultData) -> Iterator[str]:
    """Say how model 1 differs from the starting structures."""
    names = ProteinNames(result.subunits)
    for change in shape_changes(result):
        parts = [f"{names.part(x.residues)} moved by {x.shift:.0f} Å" for x in change.motions]
        parts += [f"it bent by {change.bend:.1f} Å along its soft modes"] * bool(change.bend)
        subunit = names.subunit(change.chains)
        yield (
            f"In model 1, {subunit} lies {change.rmsd:.1f} Å (Cα RMSD) from its starting "
            f"structure: {'; '.join(parts)}."
            if parts
            else f"In model 1, {subunit} keeps its starting structure."
        )


def report_states(result: ResultData) -> Iterator[str]:
    """Say how any states were told apart."""
    if (comparison := result.states) is None:
        return
    states = comparison.states
    if comparison.origin is StateOrigin.CONDITIONS:
        each = (f"{one.name} ({one.links:,} links, {one.own_links:,} its own)" for one in states)
        yield (
            "This was done for each condition, with its own links and the shared ones: "
            f"{in_words(each, most=len(states))}."
        )
    else:
        yield (
            "Each link was taken to be false, or to come from one state of a mixture. A further "
            "state was searched for with the links that the others left unexplained, and each "
            "state was then rebuilt from the links that it explains."
        )
        if result.is_complex:
            yield "Two places of the subunit with violated links were first sought together."
    for trial in comparison.trials:
        on_one = " by links on a single residue" * (not trial.kept and trial.gain > trial.cost)
        yield (
            f"State {trial.states} was {'kept' if trial.kept else 'rejected'}: it raised the log "
            f"likelihood by {trial.gain:.1f}{on_one}, and had to raise it by {trial.cost:.1f}."
        )
    if states[1:]:
        yield f"The figures that follow are of {name_state(states[0].name)}."


def report_copies(result: ResultData) -> Iterator[str]:
    """Say how any numbers of copies were compared."""
    if (comparison := result.copies) is None:
        return
    evidence = ["the likelihood of the map"] * bool(map_fit(result))
    evidence += ["the links that it satisfies, against chance"] * bool(result.crosslink_fates)
    yield (
        f"In all, {len(comparison.trials)} combinations of copy numbers and symmetry were "
        f"assembled, and each one's best model was scored by {' and by '.join(evidence)}, less a "
        "penalty for its degrees of freedom (BIC)."
    )
    if rough := sum(trial.rough for trial in comparison.trials):
        yield f"Of those, {rough} trailed after a rough search, and were not searched further."
    told = "the other numbers were ruled out" if comparison.decided else "the number stayed open"
    yield f"The best had {name_trial(comparison.trials[0])}, and {told}."
