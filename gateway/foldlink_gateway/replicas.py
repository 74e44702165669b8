"""Choosing among the replicas of a tier."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from foldlink_gateway import environment

_calls = Counter[tuple[str, str]]()  # Running, by tier and address. Only the event loop changes it.


def least_busy_first(tier: str) -> list[str]:
    return sorted(
        environment.host().tier_addresses[tier], key=lambda address: _calls[tier, address]
    )


@contextmanager
def occupying(tier: str, address: str) -> Iterator[None]:
    _calls[tier, address] += 1
    try:
        yield
    finally:
        _calls[tier, address] -= 1
