"""The text of a PDB or mmCIF file, put into the shape that gemmi reads rightly."""

import itertools
import re
from dataclasses import dataclass

import gemmi

from foldlink.core.errors import InputError
from foldlink.formats.force_fields import is_bulk_solvent

# Entries from before 1996 carry their code and a line number where the element now stands.
_OLD_COLUMNS = re.compile(r"^ATOM  .{66}\d\w{3} *\d+$", re.MULTILINE)
_PDB_NUMBER = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+) *")
_ATOM_LINE = re.compile(r"^(?:ATOM  |HETATM).*\n?", re.MULTILINE)
# The atom lines that `_parse_pdb` must look at: all but those in ASCII that have a residue name of
# three letters, which is no water's, a residue number, and coordinates of the usual form.
_UNUSUAL_LINE = re.compile(
    r"^(?:ATOM  |HETATM)(?![ -~]{11}(?!SOL|WAT)[ -~]{3} [ -~]{4}\d[ -~]{4}"
    r"(?:(?=[ \d-]{4}\.) *-?\d+\.\d{3}){3}[\r -~]*$).*\n?",
    re.MULTILINE | re.ASCII,
)
_END = re.compile(r"^END(?: .*)?$", re.MULTILINE)
_MODEL = re.compile(r"^MODEL\b.*", re.MULTILINE)
# Column 21 holds the fourth letter of a residue name, or the first of a two-letter chain name.
_TWO_LETTER_CHAINS = re.compile(r"^ATOM  .{11}(?:ALA|GLY|LEU|SER|VAL|THR)\S\S", re.MULTILINE)
_RESIDUE_NAME = slice(17, 21)
_RESIDUE_NUMBER = slice(22, 26)
_ATOM_IDENTITY = slice(12, 27)
_XYZ_COLUMNS = (30, 38, 46)

# Each column that cannot be made up, with the one that can stand in for it.
_NEEDED_COLUMNS = (
    ("Cartn_x",),
    ("Cartn_y",),
    ("Cartn_z",),
    ("label_atom_id", "auth_atom_id"),
    ("label_comp_id", "auth_comp_id"),
    ("label_seq_id", "auth_seq_id"),
)
# Without one of these gemmi reads no atom, or one with a B-factor of its own choosing.
_DEFAULT_COLUMNS = {
    "id": "0",
    "type_symbol": "X",
    "label_alt_id": ".",
    "label_asym_id": ".",
    "occupancy": "1",
    "B_iso_or_equiv": "0",
}


@dataclass(frozen=True, kw_only=True)
class Records:
    """A file as gemmi parsed it.

    Attributes:
        structure: All its models, with the author's names.
        block: The tables of an mmCIF file; None for PDB.
        had_solvent: Whether a simulation's water or membrane was left out.
    """

    structure: gemmi.Structure
    block: gemmi.cif.Block | None = None
    had_solvent: bool = False


def parse_records(text: str) -> Records:
    """Parse PDB or mmCIF, whichever the text is.

    Raises:
        InputError: It is neither, or a line or column is faulty.
    """
    # gemmi would lose the line after a NUL. Text copied from a web page has no-break spaces.
    text = text.replace("\0", "").replace("\N{NO-BREAK SPACE}", " ")
    try:
        is_mmcif = "_atom_site." in text and re.search(r"^[ \t]*_atom_site\.", text, re.MULTILINE)
        records = _parse_mmcif(text) if is_mmcif else _parse_pdb(text)
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"this is not a readable PDB or mmCIF file ({error})") from None
    records.structure.merge_chain_parts()
    return records


def _parse_mmcif(text: str) -> Records:
    document = gemmi.cif.read_string(text)
    # Refinement programs put their ligands' dictionaries in blocks of their own.
    block = next((b for b in document if b.find_mmcif_category("_atom_site.")), document[0])
    atoms = block.find_mmcif_category("_atom_site.")
    present = {tag.lower().removeprefix("_atom_site.") for tag in atoms.tags}
    for names in _NEEDED_COLUMNS:
        if present.isdisjoint(name.lower() for name in names):
            raise InputError(f"its atoms lack the column _atom_site.{names[0]}")
    atoms.ensure_loop()
    for name, value in _DEFAULT_COLUMNS.items():
        if name.lower() not in present:
            atoms.loop.add_columns([f"_atom_site.{name}"], value)
    return Records(structure=gemmi.make_structure_from_block(block), block=block)


def _parse_pdb(text: str) -> Records:
    name_end = _RESIDUE_NAME.stop - bool(_TWO_LETTER_CHAINS.search(text))
    aliases: dict[str, str] = {}  # For four-letter names, which gemmi would cut in two.
    had_solvent = False

    def prepare(match: re.Match[str]) -> str:
        nonlocal had_solvent
        line = match[0]
        name = line[_RESIDUE_NAME.start : name_end].strip()
        # A large box of water overflows the columns for numbers, so it goes before they are read.
        if (len(name) == 4 or name in ("SOL", "WAT")) and is_bulk_solvent(name):
            had_solvent = True
            return ""
        # gemmi takes a malformed number for 0, and counts columns in bytes.
        placed = all(_PDB_NUMBER.fullmatch(line[k : k + 8]) for k in _XYZ_COLUMNS)
        is_named = line[_ATOM_IDENTITY].isprintable() and line[_RESIDUE_NUMBER].strip()
        if not (placed and is_named and line.isascii()):
            raise InputError(
                f"this line does not fit the PDB format's columns: {line.rstrip()[:80]!r}"
            )
        if len(name) == 4:
            alias = aliases.setdefault(name, f"~{len(aliases):02x}")
            return f"{line[: _RESIDUE_NAME.start]}{alias} {line[_RESIDUE_NAME.stop :]}"
        return line

    prepared = _mark_models(_UNUSUAL_LINE.sub(prepare, text))
    width = 72 if _OLD_COLUMNS.search(text) else 0
    structure = gemmi.read_pdb_string(prepared, max_line_length=width)
    if names := {alias: name for name, alias in aliases.items()}:
        for residue in (residue for model in structure for chain in model for residue in chain):
            residue.name = names.get(residue.name, residue.name)
    return Records(structure=structure, had_solvent=had_solvent)


def _mark_models(text: str) -> str:
    """Rewrite the END records of files joined end to end, since gemmi would stop at the first."""
    parts = _END.split(text)
    if len(parts) > 2 and not _MODEL.search(text):
        frames = [part for part in parts if _ATOM_LINE.search(part)]
        atoms = {tuple(line[_ATOM_IDENTITY] for line in _ATOM_LINE.findall(f)) for f in frames}
        if len(frames) > 1 and len(atoms) == 1:  # A trajectory, as VMD writes it.
            parts = [f"\nMODEL\n{frame}\nENDMDL\n" for frame in frames]
    if len(parts) > 1 and not _ATOM_LINE.search(parts[-1]):
        # A TER record in place of the last END would make a polymer of the ligands before it.
        parts[-2:] = ["".join(parts[-2:])]
    numbers = itertools.count(1)
    return _MODEL.sub(lambda _: f"MODEL {next(numbers):8}", "TER".join(parts))
