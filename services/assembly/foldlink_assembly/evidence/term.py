"""The interface of a term: one source of evidence on where the rigid bodies lie.

Sampling, assessment and the report know only what is on this page. A term needs `Term`. It may also
have the method of any of the other protocols, and is then asked for that too.
"""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from foldlink.core.arrays import Floats
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Pose, Poses

Values = Mapping[str, Floats]  # By each term's name, its (n_poses,) log likelihoods.


class Term(Protocol):
    """Anything that scores poses. It must treat the copies of a subunit alike.

    The search asks it at every step that keeps some poses and drops others, and it weighs the
    final ensemble.
    """

    @property
    def name(self) -> str:
        """Its key in result.json, such as "crosslinks". No two terms of a job have the same."""
        ...

    @property
    def description(self) -> str:
        """What the methods paragraph calls it: a phrase that can follow "weighted by"."""
        ...

    def log_likelihood(self, poses: Poses) -> Floats:
        """Return (n_poses,) natural logarithms; higher fits better.

        The poses may hold only some of the bodies. What cannot be judged yet counts as 0.
        """
        ...


@runtime_checkable
class HasGradient(Term, Protocol):
    """A term that also pulls the bodies while they are minimized."""

    def gradient(self, poses: Poses) -> Floats:
        """Return (n_poses, n_bodies, 6) the gradient of the log likelihood on each body.

        The first three numbers are for a shift of the body, per Å, and the others are their moment
        about the origin. `Poses.gradient_through` makes them from the gradient on an atom.
        """
        ...


@runtime_checkable
class HasProposals(Protocol):
    """A term that also knows good poses, which the search then tries beside its own."""

    def proposals(self, first: RigidBody, second: RigidBody) -> Floats:
        """Return (n, 3, 4) places of the second body as seen from the first. n may be 0."""
        ...


@runtime_checkable
class HasFrame(Term, Protocol):
    """A term that says where the bodies lie in space, as a map does, and not only to each other.

    It is asked only about whole poses that it has placed. No body is then held still, and the
    models come out in its frame. A job may have one such term.
    """

    def place(self, poses: Poses) -> Poses:
        """Move each pose of all the bodies, as a whole, to where it fits the term best."""
        ...


@runtime_checkable
class HasPlaces(HasFrame, Protocol):
    """A term with a frame that also knows where bodies fit, and weighs partial poses there."""

    def places(self, pose: Pose, n_fixed: int, spin: int = 0) -> Floats:
        """Return (n, 3, 4) moves, best first, for all bodies of a pose after the first `n_fixed`.

        They move as one. Each `spin` samples them differently.
        """
        ...


@runtime_checkable
class DescribesFit(Protocol):
    """A term that can say in words how a model fits it."""

    def describe_fit(self, pose: Pose) -> str:
        """Return a sentence about model 1, whose pose is given."""
        ...
