"""How the search is thinned for complexes that are larger than any in the calibration."""

from dataclasses import dataclass, replace

from foldlink.core.effort import EFFORTS
from foldlink_assembly.parameters.sampling import Funnel, Joining, Revising


@dataclass(frozen=True, kw_only=True)
class LargeComplexes:
    """More neighbours and links leave a subunit fewer places, and make each dearer to try."""

    # With more subunits than this, each step of joining tries fewer candidates, in proportion.
    most_subunits: int = 8
    # The least share of them that it tries.
    least_share: float = 0.3
    # A branch of more bodies than this has so many pairs to be joined by that it is not also
    # docked against all the rest.
    most_docked_together: int = 3
    # With more subunits than this, every cut of the whole is tried once, and not until it is calm.
    most_revised_again: int = 20

    def thinned(
        self, joining: Joining, revision: Revising, n_subunits: int, starts: int
    ) -> tuple[Joining, Revising]:
        """Return the rules of joining and revising for a complex of some size.

        Joining is most of such a job, so an effort with fewer docking `starts` than the standard
        one thins it too, in proportion.
        """
        if n_subunits <= self.most_subunits:
            return joining, revision
        share = max(self.most_subunits / n_subunits, self.least_share)
        effort = min(starts / EFFORTS["standard"].docking_starts, 1)

        def narrowed(funnel: Funnel) -> Funnel:
            return replace(
                funnel,
                drawn=round(effort * funnel.drawn) or 1,
                checked=round(effort * share * funnel.checked) or 1,
                minimized=round(effort * share * funnel.minimized) or 1,
            )

        return (
            replace(joining, wide=narrowed(joining.wide), narrow=narrowed(joining.narrow)),
            replace(
                revision,
                groove_share=round(revision.groove_share / share),
                groove_scored=round(share * revision.groove_scored) or 1,
                groove_points=round(share**0.5 * revision.groove_points) or 1,
                most_sweeps=revision.most_sweeps if n_subunits <= self.most_revised_again else 1,
            ),
        )
