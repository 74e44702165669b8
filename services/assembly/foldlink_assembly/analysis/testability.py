"""Links that test nothing, which a planned job never has but a direct call may."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from foldlink.core.assembly import Assembly
from foldlink.core.crosslinks import Link, Site
from foldlink.core.errors import InputError
from foldlink.core.structure import alpha_carbons
from foldlink.crosslinks.common_links import why_uneven
from foldlink.crosslinks.testability import Extent, LinkJudge, describe_untestable, unmeasured
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.model.subunits import Subunit, linked_groups, subunit_of_chains


class SortedLinks(NamedTuple):
    """The links of a call: those that test a pose, and the others, each with the reason."""

    testable: list[Link]
    untestable: dict[Link, str]

    @classmethod
    def for_assembly(cls, subunits: Sequence[Subunit], links: Sequence[Link]) -> "SortedLinks":
        """Sort links, and raise InputError if a subunit is held by none that is testable."""
        sizes = [Extent.of_points(alpha_carbons(unit.structure).values()) for unit in subunits]
        place_of = subunit_of_chains(subunits)
        judge = LinkJudge({chain: sizes[place] for chain, place in place_of.items()})
        untestable = {link: reason for link in links if (reason := judge.objection(link))}
        found = cls([link for link in links if link not in untestable], untestable)
        if len(linked_groups(subunits, found.testable)) > len(linked_groups(subunits, links)):
            cause = f"the testable links do not join all the subunits. {found.notice()}"
            raise InputError(cause, field="links")
        return found

    @classmethod
    def for_ranking(
        cls, models: Sequence[PredictedComplex], links: Sequence[Link], uneven: Mapping[Site, str]
    ) -> "SortedLinks":
        """Sort links. One is kept if it is testable by the sizes of any model's chains.

        It must not end on a residue that only some models have, as `uneven_residues` finds them.
        """
        untestable = dict.fromkeys(links, "")
        for model in models:
            if not untestable:
                break
            judge = LinkJudge.of_chains(model.structure)
            untestable = {link: reason for link in untestable if (reason := judge.objection(link))}
        untestable |= {link: reason for link in links if (reason := why_uneven(link, uneven))}
        return cls([link for link in links if link not in untestable], untestable)

    def notice(self) -> str:
        """Count the links that are not testable, and explain the first."""
        link, reason = next(iter(self.untestable.items()))
        first, second = link.pairs[0]
        return describe_untestable(len(self.untestable), f"{first}–{second}", reason)

    def named_in(self, found: Assembly) -> Assembly:
        """Add the links that are not testable to an answer, with their fate and a notice."""
        if not self.untestable:
            return found
        links = (*found.assessment.links, *map(unmeasured, self.untestable))
        assessment = replace(found.assessment, links=links)
        return replace(found, assessment=assessment, notices=(*found.notices, self.notice()))
