"""Haemoglobin's chains, rewritten as other programs write them."""

import gemmi
import numpy as np

from foldlink.core.structure import ca_trace
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.plan.subunits import read_subunits
from tests.support import STRUCTURES, text_file

ALPHA = [line for line in STRUCTURES[0].read_text().splitlines() if line.startswith("ATOM")]


def alpha():
    return read_structure(InputFile.load(STRUCTURES[0]))


def pdb(*parts, name="x.pdb"):
    """Join lines, and lists of lines, into a file."""
    lines = [line for part in parts for line in ([part] if isinstance(part, str) else part)]
    return text_file(name, "\n".join(lines) + "\n")


def subunit(*parts, **options):
    (found,) = read_subunits([pdb(*parts)], **options)
    return found


def overwrite(line, column, text):
    """Write text over a line from a column, counted from 0."""
    return line[:column].ljust(column) + text + line[column + len(text) :]


def moved(lines, shift):
    """Shift lines by a vector, or by one for each line."""
    positions = np.array([[float(line[k : k + 8]) for k in (30, 38, 46)] for line in lines]) + shift
    return [
        overwrite(line, 30, "".join(f"{x:8.3f}" for x in position))
        for line, position in zip(lines, positions, strict=True)
    ]


def hetero(residue, atom, number, position, element=""):
    xyz = "".join(f"{x:8.3f}" for x in position)
    return f"HETATM    1 {atom:<4} {residue:<4}A{number:>4}    {xyz}  1.00 20.00{element:>12}"


def with_b_factors(values):
    """Give ALPHA a value for each residue."""
    return [overwrite(line, 60, f"{values[int(line[22:26]) - 1]:6.2f}") for line in ALPHA]


def burial():
    """Return how buried each residue is, from 0 to 1."""
    trace = ca_trace(alpha())
    counts = (np.linalg.norm(trace[:, None] - trace, axis=-1) < 10).sum(axis=1)
    return (counts - counts.min()) / np.ptp(counts)


def atoms(structure):
    """Return all that docking reads of a structure."""
    return [
        (
            p.residue.name,
            str(p.residue.seqid),
            p.atom.name,
            p.atom.element.name,
            p.atom.pos.tolist(),
        )
        for p in structure[0].all()
    ]


def mmcif_block(structure):
    return gemmi.cif.read_string(structure.make_mmcif_document().as_string())[0]
