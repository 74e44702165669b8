"""From subunits and links to problems: one for each choice of conformers and of domains."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

from foldlink.core.crosslinks import Link
from foldlink.core.progress import Progress
from foldlink_assembly.model.domains import Domain
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.restraints import Restraint
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.scoring.accessibility import Accessibility
from foldlink_assembly.scoring.contacts import Contacts
from foldlink_assembly.scoring.crosslinks import Crosslinks
from foldlink_assembly.scoring.grids import TableCache
from foldlink_assembly.scoring.interface import InterfaceScore, fitted_score
from foldlink_assembly.scoring.joints import Connectivity, GivenArrangement, find_joints
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.symmetry import LikelySymmetry

_LOOSE_FROM = 1.1  # A link whose bound grows by less ends a residue or two from its body.


@dataclass(frozen=True, kw_only=True, eq=False)
class Setup:
    """All that one job knows of its complex.

    Attributes:
        layout: The subunits, and what moves as one.
        links: Crosslinks and contacts, between subunits and within them.
        restraints: Any further restraints.
        score: The weights of the interface score.
        progress: Takes reports, and says when to stop.
        cores: Runs the compiled loops.
        cache: Keeps the grids of bodies that several problems share.
    """

    layout: Layout
    links: Sequence[Link]
    restraints: Sequence[Restraint] = ()
    score: InterfaceScore = field(default_factory=fitted_score)
    progress: Progress = field(default_factory=Progress)
    cores: Executor
    cache: TableCache = field(default_factory=TableCache)

    def problem(self, conformers: Sequence[int] = (), domains: Sequence[Domain] = ()) -> Problem:
        """Make rigid bodies of some domains, and restraints of the links that join two of them.

        Args:
            conformers: One for each subunit; the first of each if empty.
            domains: What to place; the layout's docked domains if empty.
        """
        layout = self.layout
        chosen = tuple(conformers) or (0,) * len(layout.subunits)
        domains = domains or layout.docked
        bodies = [layout.body(domain, chosen[domain.subunit]) for domain in domains]
        bounds = self.restraining(domains)
        joining = sorted(set(bounds.values()))
        tethered = {
            bound
            for link, bound in bounds.items()
            if bound.max_distance > _LOOSE_FROM * link.max_distance
        }
        restraints: list[Restraint] = []
        if crosslinks := [link for link in joining if not link.contact]:
            restraints.append(Crosslinks.between(bodies, crosslinks, tethered))
        if contacts := [link for link in joining if link.contact]:
            restraints.append(Contacts.between(bodies, contacts))
        if len(domains) > len(layout.subunits):
            linkers = layout.holding(domains).linkers
            connectivity = Connectivity.between(bodies, linkers) if linkers else None
            joints = find_joints(layout.subunits, domains, bodies, connectivity)
            restraints += filter(None, [connectivity, GivenArrangement(joints)])
        problem = Problem(
            bodies=bodies,
            conformers=chosen,
            restraints=[*restraints, *self.restraints],
            late_restraints=[Accessibility.of(self.links, subunit_of_chains(layout.subunits))],
            score=self.score,
            progress=self.progress,
            cores=self.cores,
            cache=self.cache,
        )
        copies = [[bodies[k] for k in group] for group in problem.copies if len(group) > 1]
        if groups := [group for group in copies if group[0].is_main]:
            return replace(problem, restraints=[*problem.restraints, LikelySymmetry(groups)])
        return problem

    def restraining(self, domains: Sequence[Domain]) -> dict[Link, Link]:
        """Return for each link that can join two of some domains the bound that it sets on them."""
        holding = self.layout.holding(domains)
        domain_of = {site: domain for domain in domains for site in domain.sites}
        return {
            link: anchored
            for link in self.links
            if (anchored := holding.anchored(link))
            and any(domain_of[first] is not domain_of[second] for first, second in anchored.pairs)
        }
