"""From subunits and links to problems: one for each choice of conformers and of domains.

This is where a job's terms are made.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

from foldlink.core.assembly import AssemblySettings, Method
from foldlink.core.crosslinks import Link
from foldlink.core.errors import InputError
from foldlink.core.evidence import INTERFACES, RESERVED_NAMES
from foldlink.core.footprints import Footprints
from foldlink.core.progress import Progress
from foldlink_assembly.evidence.accessibility import Accessibility
from foldlink_assembly.evidence.binding_sites import BindingSites
from foldlink_assembly.evidence.conformers import ConformerPrior
from foldlink_assembly.evidence.contacts import Contacts
from foldlink_assembly.evidence.crosslinks import Crosslinks
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.joints import Connectivity, GivenArrangement, find_joints
from foldlink_assembly.evidence.symmetry import LikelySymmetry
from foldlink_assembly.evidence.term import HasFrame, Term
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.domains import Domain
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.segments import in_one_order
from foldlink_assembly.model.stretches import Stretch
from foldlink_assembly.model.subunits import Subunit
from foldlink_assembly.model.table_cache import TableCache
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.scoring.problem import Problem


@dataclass(frozen=True, kw_only=True, eq=False)
class Setup:
    """All that one job knows of its complex.

    Attributes:
        layout: The subunits, and what moves as one.
        links: Crosslinks and contacts, between subunits and within them.
        footprints: Mono-links and binding sites.
        settings: How the user asks to search.
        terms: Any evidence beside that of the subunits and the links.
        stretches: Where predicted complexes place flexible residues.
        progress: Takes reports, and says when to stop.
        cores: Runs the compiled loops.
        cache: Keeps the grids of bodies that several problems share.
    """

    layout: Layout
    links: Sequence[Link]
    footprints: Footprints = field(default_factory=Footprints)
    settings: AssemblySettings = field(default_factory=AssemblySettings)
    terms: Sequence[Term] = ()
    stretches: Sequence[Stretch] = ()
    progress: Progress = field(default_factory=Progress)
    cores: Executor
    cache: TableCache = field(default_factory=TableCache)

    @classmethod
    def of(
        cls,
        subunits: Sequence[Subunit],
        links: Sequence[Link],
        settings: AssemblySettings | None,
        footprints: Footprints | None,
        terms: Sequence[Term],
        parameters: Parameters | None,
        progress: Progress | None,
        cores: Executor,
    ) -> "Setup":
        """Take the arguments of `api.assemble`, with the defaults for those that are None."""
        return cls(
            layout=Layout(subunits, links, parameters or Parameters()),
            links=links,
            footprints=footprints or Footprints(),
            settings=settings or AssemblySettings(),
            terms=terms,
            progress=progress or Progress(),
            cores=cores,
        )

    @property
    def parameters(self) -> Parameters:
        """The numbers that steer the search."""
        return self.layout.parameters

    def problem(self, conformers: Sequence[int] = (), domains: Sequence[Domain] = ()) -> Problem:
        """Make rigid bodies of some domains, and the terms that say where they lie.

        Args:
            conformers: One for each subunit; the first of each if empty.
            domains: What to place; the layout's docked domains if empty.
        """
        layout, symmetry = self.layout, self.settings.symmetry
        chosen = tuple(conformers) or (0,) * len(layout.subunits)
        domains = domains or layout.docked
        bodies = [layout.body(domain, chosen[domain.subunit]) for domain in domains]
        frames = [term for term in self.terms if isinstance(term, HasFrame)]
        if len(frames) > 1:
            raise InputError("only one term of a job can have a frame of its own")
        sites = BindingSites.of(
            bodies, self.footprints.binding_sites, self.parameters.binding_sites, self.cache
        )
        problem = Problem(
            bodies=bodies,
            conformers=chosen,
            terms=[
                *self._terms_of_links(domains, bodies),
                *filter(None, [sites]),
                *(term for term in self.terms if term not in frames),
            ],
            frame=frames[0] if frames else None,
            symmetry=symmetry.size,
            # Settling would not keep a symmetry.
            has_second_stage=len(layout.subunits) == 2
            and self.settings.method is Method.DENSE
            and symmetry.size == 1,
            interface_weight=self._interface_weight,
            parameters=self._search_parameters,
            progress=self.progress,
            cores=self.cores,
            cache=self.cache,
        )
        kinds = [[bodies[k] for k in group] for group in problem.copies if bodies[group[0]].is_main]
        if oligomers := [copies for copies in kinds if len(copies) > 1]:
            prior = LikelySymmetry(oligomers, self.parameters.symmetry)
            problem = replace(problem, terms=[*problem.terms, prior])
        problem = replace(problem, late_terms=list(self._late_terms(problem, kinds)))
        names = Counter([INTERFACES, *RESERVED_NAMES, *(term.name for term in problem.all_terms)])
        if repeated := [name for name, count in names.items() if count > 1]:
            raise InputError(f"a term cannot be named {repeated[0]!r}: that name is taken")
        return problem.in_frame() if self.em_map and self.em_map.hand else problem

    @property
    def em_map(self) -> MapLikelihood | None:
        """The term of the job's map. Once a search has chosen its hand, all poses lie in it."""
        return next((term for term in self.terms if isinstance(term, MapLikelihood)), None)

    def with_map(self, term: MapLikelihood) -> "Setup":
        """Add the term of a map, in place of any that the job has."""
        return replace(self, terms=[*(one for one in self.terms if one is not self.em_map), term])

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

    @functools.cached_property
    def _search_parameters(self) -> Parameters:
        """The parameters, with a thinner search if the complex is large and has no map."""
        given, count = self.parameters, len(self.layout.subunits)
        if self.em_map:
            return given
        starts = self.settings.effort.docking_starts
        joining, revision = given.large.thinned(given.joining, given.revision, count, starts)
        return replace(given, joining=joining, revision=revision)

    @functools.cached_property
    def _interface_weight(self) -> float:
        """The factor on the final scores of interfaces. All choices of conformers share it."""
        layout, symmetry = self.layout, self.settings.symmetry
        if len(layout.subunits) > 2:
            # A ring repeats each interface, and with it the score's error, but is no surer for it.
            return 1.0 if symmetry.subunits else 1 / symmetry.size
        roughest = min(layout.body(one).confidence_weight for one in layout.docked if one.is_main)
        return max(roughest, self.parameters.weighing.least_trust)

    def _terms_of_links(
        self, domains: Sequence[Domain], bodies: Sequence[RigidBody]
    ) -> Iterator[Term]:
        """Yield the terms of the crosslinks, the contacts, and the joints within subunits."""
        layout, parameters, bounds = self.layout, self.parameters, self.restraining(domains)
        joining = in_one_order(bounds.values())
        tethered = {
            bound
            for link, bound in bounds.items()
            if bound.max_distance > parameters.crosslinks.tethered_from * link.max_distance
        }
        if crosslinks := [link for link in joining if not link.contact]:
            yield Crosslinks.between(bodies, crosslinks, parameters, tethered)
        if contacts := [link for link in joining if link.contact]:
            yield Contacts.between(bodies, contacts, parameters)
        if len(domains) > len(layout.subunits):
            linkers = layout.holding(domains).linkers
            connectivity = Connectivity.between(bodies, linkers, parameters) if linkers else None
            if connectivity:
                yield connectivity
            hinges = parameters.hinges
            yield GivenArrangement(
                find_joints(layout.subunits, domains, bodies, connectivity, hinges), hinges
            )

    def _late_terms(self, problem: Problem, kinds: Sequence[Sequence[RigidBody]]) -> Iterator[Term]:
        """Yield the terms that weigh only the final poses. `kinds` has the main bodies' copies."""
        subunits, parameters = self.layout.subunits, self.parameters
        monolinks = self.footprints.monolinks
        if reached := Accessibility.of(
            problem.bodies, self.links, monolinks, parameters, self.cache
        ):
            yield reached
        if any(len(subunit.conformers) > 1 for subunit in subunits):
            changed = (kind[0].subunit for kind in kinds if problem.conformers[kind[0].subunit])
            others = [len(subunits[subunit].conformers) - 1 for subunit in changed]
            yield ConformerPrior(others, parameters.conformers.first_odds)
