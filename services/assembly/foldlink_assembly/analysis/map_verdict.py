"""What a map says of an assembled model: which subunits it places, and against which links."""

from collections import Counter
from dataclasses import replace

import numpy as np

from foldlink.core.arrays import Bools
from foldlink.core.em_map import EM_MAP, EmMapFiles, EmMapFit
from foldlink.core.structure import alpha_carbons
from foldlink_assembly.analysis.comparison import body_rmsds
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.analysis.map_fit import describe_fit
from foldlink_assembly.analysis.superposition import SAME_PLACE_WITHIN
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.refinement.complexes import Complex
from foldlink_assembly.scoring.setup import Setup


def judge_by_map(setup: Setup, ensemble: Ensemble, model: Complex) -> tuple[EmMapFit, EmMapFiles]:
    """Describe the fit of model 1 to the job's map."""
    term, layout, rules = setup.em_map, setup.layout, setup.parameters.map_doubts
    assert term
    assert term.hand
    fit, files = describe_fit(
        term,
        model.structure,
        [[chain.name for chain in subunit.structure[0]] for subunit in layout.subunits],
        term.hand,
        setup.parameters,
        predicted=[subunit.predicted for subunit in layout.subunits],
        left_out=layout.arbitrary,
    )
    links, violated = _count_links(setup, model)
    subunits = []
    for place, (own, leads) in enumerate(zip(fit.subunits, _leading(ensemble, model), strict=True)):
        placed = bool(fit.fits and leads and own.log_likelihood > 0)
        disagree = violated[place] >= max(rules.fewest_against, rules.share_against * links[place])
        subunits.append(
            replace(own, placed=placed, against_links=violated[place] * (placed and disagree))
        )
    return replace(fit, subunits=tuple(subunits)), files


def _leading(ensemble: Ensemble, model: Complex) -> Bools:
    """Return (n_subunits,) whether the map alone prefers each one's place to all its others."""
    problem, values = ensemble.problem, ensemble.evidence[EM_MAP][:, None]
    main = [k for k, body in enumerate(problem.bodies) if body.is_main]
    rmsds = body_rmsds(problem, model.pose.transforms[None], ensemble.transforms)[0][:, main]
    here, elsewhere = (
        np.where(among, values, -np.inf).max(axis=0)
        for among in (rmsds < SAME_PLACE_WITHIN, rmsds >= SAME_PLACE_WITHIN)
    )
    leads: Bools = here > elsewhere + problem.parameters.map_doubts.placed_from
    return leads


def _count_links(setup: Setup, model: Complex) -> tuple[Counter[int], Counter[int]]:
    """Count for each subunit its crosslinks to others, and those of them that a model violates."""
    ca, subunit_of = alpha_carbons(model.structure), subunit_of_chains(setup.layout.subunits)
    links, violated = Counter[int](), Counter[int]()
    for link in setup.links:
        if not link.contact and (span := link.measure(ca)):
            ends = {subunit_of[site.chain] for site in span.pair}
            if len(ends) > 1:
                links.update(ends)
                violated.update(() if link.is_satisfied(ca) else ends)
    return links, violated
