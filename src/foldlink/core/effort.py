"""How much sampling each effort buys, and how many models are kept."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effort:
    decoys: int
    assembly_runs: int


EFFORTS = {
    "fast": Effort(decoys=5, assembly_runs=50),
    # One decoy for each of the five cut-offs and three schedules.
    "standard": Effort(decoys=15, assembly_runs=300),
    # Ten starts for each, as in Yang et al. 2020.
    "paper": Effort(decoys=150, assembly_runs=1500),
}
CHAIN_MODELS = 5
COMPLEX_MODELS = 10
