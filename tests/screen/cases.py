"""Small studies, whose proteins are pieces of haemoglobin."""

import gemmi

from foldlink.core.structure import amino_acids, one_letter
from foldlink.options.declarations import Options
from foldlink.plan.screen.folder import plan_from_folder
from tests.support import HEADER, STRUCTURES, text_file


def piece(subunit=0, first=1, last=40):
    """Cut a range of residues from haemoglobin α (0) or β (1)."""
    structure = gemmi.read_structure(str(STRUCTURES[subunit]))
    chain = structure[0][0]
    for place in reversed(range(len(chain))):
        if not first <= chain[place].seqid.num <= last:
            del chain[place]
    structure.entities.clear()
    structure.setup_entities()
    return structure


def letters(structure):
    return "".join(one_letter(residue) for _, residue in amino_acids(structure))


def save(folder, **structures):
    """Write each structure as NAME.pdb."""
    for name, structure in structures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        structure.write_pdb(str(folder / f"{name}.pdb"))
    return folder


def table(*rows):
    """Rows are "A 1 B 2". Their bound is 30 Å, and they may end on any residue."""
    return text_file("links.csv", HEADER + "".join(f"{','.join(r.split())},,30\n" for r in rows))


def fasta(**sequences):
    return text_file("search.fasta", "".join(f">{k}\n{v}\n" for k, v in sequences.items()))


def plan(folder, *rows, groups=False, **options):
    return plan_from_folder(folder, Options(crosslinks=table(*rows), **options), groups=groups)


def write_grid_study(folder):
    """Write nine pairs of one link each, which make three calls. Return a screen's keywords."""
    pieces = {f"{name}{k}": piece(unit, 1, 25) for unit, name in enumerate("AB") for k in range(3)}
    rows = (f"A{i} {7 + i} B{j} {8 + j}" for i in range(3) for j in range(3))
    (folder / "links.csv").write_bytes(table(*rows).data)
    return {"crosslinks": folder / "links.csv", "structures": save(folder / "structures", **pieces)}
