"""The subunits of one job as domains, flexible segments and rigid bodies."""

import functools
from collections.abc import Sequence

import gemmi
import numpy as np
from scipy.spatial import KDTree

from foldlink.core.crosslinks import Link, Site
from foldlink.core.structure import alpha_carbons, site_of
from foldlink.molecule.segments import Segment
from foldlink_assembly.model.bodies import RigidBody, to_body
from foldlink_assembly.model.domains import Domain, choose_domains
from foldlink_assembly.model.segments import Holding, flexible_segments
from foldlink_assembly.model.subunits import Subunit
from foldlink_assembly.parameters import Parameters


class Layout:
    """What moves as one, and what hangs from what.

    Attributes:
        subunits: The subunits.
        parameters: The numbers that steer the search.
        domains: All their rigid parts, in the order of the subunits.
        docked: Those that the search places.
    """

    def __init__(
        self, subunits: Sequence[Subunit], links: Sequence[Link], parameters: Parameters
    ) -> None:
        self.subunits = subunits
        self.parameters = parameters
        self.domains = choose_domains(subunits, links, parameters.domains)
        self.docked = [domain for domain in self.domains if domain.docked]
        self._bodies: dict[tuple[Domain, int], RigidBody] = {}
        self._holdings: dict[frozenset[Domain], Holding] = {}

    @functools.cached_property
    def segments(self) -> list[Segment]:
        """The flexible segments of all subunits."""
        return [
            segment
            for place, subunit in enumerate(self.subunits)
            for segment in flexible_segments(subunit, self.domains_of(place))
        ]

    @functools.cached_property
    def flexible(self) -> frozenset[Site]:
        """The residues of those segments."""
        return frozenset(
            Site(one.chain, residue) for one in self.segments for residue in one.residues
        )

    @functools.cached_property
    def arbitrary(self) -> frozenset[Site]:
        """The residues that the search does not place: those, and the domains that hang loose."""
        return self.flexible.union(*(one.sites for one in self.domains if not one.docked))

    def domains_of(self, subunit: int) -> list[Domain]:
        """List the domains of one subunit, its main one first."""
        return [domain for domain in self.domains if domain.subunit == subunit]

    def holding(self, placed: Sequence[Domain]) -> Holding:
        """Say what holds every other residue when some domains are placed."""
        if (key := frozenset(placed)) not in self._holdings:
            self._holdings[key] = Holding(self.subunits, self.domains, placed)
        return self._holdings[key]

    def body(self, domain: Domain, conformer: int = 0) -> RigidBody:
        """Return a domain's atoms in one conformer. All its conformers are superposed."""
        if (domain, conformer) not in self._bodies:
            subunit = self.subunits[domain.subunit]
            structure = subunit.conformers[conformer].structure
            if subunit.split is not None:
                structure = self._cut_out(structure, domain)
            body = to_body(
                structure,
                self.parameters.softness,
                predicted=subunit.predicted,
                subunit=domain.subunit,
                is_main=domain.is_main,
                conservation=subunit.conservation,
            )
            self._bodies[domain, conformer] = body.laid_on(self.body(domain)) if conformer else body
        return self._bodies[domain, conformer]

    def carriers(self, subunit: int, structure: gemmi.Structure) -> list[Site]:
        """Return for each residue of a conformer the amino acid of a domain that it moves with."""
        ca, domains = alpha_carbons(structure), self.domains_of(subunit)
        rigid = frozenset().union(*(domain.sites for domain in domains))
        anchors = [site for site in ca if site in rigid]
        tree, holds = KDTree([ca[site] for site in anchors]), self.holding(self.domains).holds

        def carrier(site: Site, residue: gemmi.Residue) -> Site:
            if site in ca and residue.get_ca() and (site in rigid or site in holds):
                return site if site in rigid else holds[site].anchor
            centre = np.mean([atom.pos.tolist() for atom in residue], axis=0)
            return anchors[int(tree.query(centre)[1])]

        return [carrier(site_of(chain, res), res) for chain in structure[0] for res in chain]

    def _cut_out(self, structure: gemmi.Structure, domain: Domain) -> gemmi.Structure:
        """Keep a domain's amino acids, and the ligands and nucleic acids that go with it."""
        carriers, part = iter(self.carriers(domain.subunit, structure)), structure.clone()
        for chain in part[0]:
            kept = [
                next(carriers) in domain.sites
                and not (residue.get_ca() and site_of(chain, residue) in self.flexible)
                for residue in chain
            ]
            for index in reversed(range(len(chain))):
                if not kept[index]:
                    del chain[index]
        return part
