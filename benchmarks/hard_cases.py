"""How model 1 does on hinges, predicted subunits, large complexes and the two polymerases."""

import argparse

import numpy as np

from benchmarks.simulated_inputs import full_length, roughened
from foldlink.core.assembly import AssemblySettings
from foldlink.crosslinks.mapping import Fate
from foldlink_assembly.api import Subunit, assemble
from scripts.complex_cases import Outcome, cases, outcomes
from scripts.interface_cases import ACCEPTABLE
from scripts.predicted_cases import heavy_atoms, quality


def report(name: str, found: list[Outcome]) -> None:
    def count(chosen: list[bool]) -> str:
        return f"{sum(chosen)} of {len(chosen)}"

    if max(one.chains for one in found) > 3:
        result = f"all chains joined in {count([one.joined == one.chains for one in found])}"
        result += " (" + " ".join(f"{one.joined}/{one.chains}" for one in found) + ")"
    else:
        result = f"acceptable first in {count([one.dockq >= ACCEPTABLE for one in found])}"
        result += f", within 5 Å in {count([one.rmsd < 5 for one in found])}"
    print(f"{name}: {result}; median {np.median([one.cpu for one in found]):.0f} CPU s", flush=True)


def polymerase_iii() -> None:
    (case,) = cases("hard/real_poliii_afdb")
    plan, native = case.plan(), case.native
    found = assemble(
        [Subunit.of(unit) for unit in plan.placed], plan.restraints(), AssemblySettings(models=1)
    )
    model = heavy_atoms(found.models[0].structure)
    ca = [key for key in native if key[2] == "CA" and key in model]
    core, c82 = [key for key in ca if key[0] not in "OPQ"], [key for key in ca if key[0] == "O"]
    dropped = sum(row.fate == Fate.UNRESOLVED for row in plan.crosslinks.rows)
    print(
        f"Pol III: C82 is {quality()['rmsd'](model, native, core, c82):.1f} Å off, with",
        f"{found.models[0].clashes} clashes; {dropped} links dropped as unresolved",
    )


def main() -> None:
    sets = {
        "hinge": "hard/hinge_*",
        "pairs": "predicted/pair_*",
        "antibodies": "predicted/antibody_*",
        "multi": "hard/multi_*",
        "polii": "hard/real_polii_12",
    }
    choices = [*sets, "full-length", "polii-rough", "poliii"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"any of {', '.join(choices)}; all if none")
    rng = np.random.default_rng(0)
    for name in parser.parse_args().sets or choices:
        if name == "poliii":
            polymerase_iii()
        elif name == "polii-rough":
            (case,) = cases(sets["polii"])
            report(name, [case.run(case.plan(inputs=[roughened(f, rng) for f in case.inputs]))])
        elif name == "full-length":
            pairs, found = cases(sets["pairs"]), []
            for case, other in zip(pairs, pairs[1:] + pairs[:1], strict=True):
                first, second = case.inputs
                inputs = [full_length(first, other.inputs[1], rng), full_length(second, None, rng)]
                found.append(case.run(case.plan(inputs=inputs)))
                print(found[-1].name, f"{found[-1].dockq:.2f}", flush=True)
            report(name, found)
        else:
            report(name, outcomes(sets[name]))


if __name__ == "__main__":
    main()
