"""Structures from molecular dynamics: the names of AMBER, CHARMM and GROMACS, and their solvent."""

import re

import gemmi
import numpy as np

from foldlink.core.atom_table import AtomTable
from foldlink.core.sequence import AMINO_ACIDS

STANDARD_RESIDUES = frozenset(
    gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA) for letter in AMINO_ACIDS
)
_CRYSTAL_WATER = re.compile(r"HOH|DOD|H2O|D2O|OH2")
# Water models, and the lipids of a membrane. No entry of the PDB has a four-letter name.
_SOLVENT = re.compile(r"SOL|WAT|TIP[345S]?|T[345]P|TP[345]|T4E|SPCE?|SPE|OPC3?|SWM[46]?|FB[34]")
_LIPID = re.compile(r"(PO|DO|DP|DM|DL|DS)P[ACEGIS]|CHL1|CHOL")
_SALT = re.compile(r"(?i)(NA|K|CL|LI|RB|CS)[+-]?|SOD|POT|CLA|LIT|RUB|CES|CIO|IP|IM")
_CHARMM_METALS = {"CAL": "CA", "ZN2": "ZN", "CD2": "CD", "BAR": "BA"}
_ION_REACH = 3.5  # Å; a bound ion has a ligand atom nearer than this.

# For each amino acid: its atoms beyond Cβ, and the names of its protonation states.
_STATES = {
    "ARG": ("CG CD NE CZ NH1 NH2", "ARN AR0 ARGN"),
    "ASP": ("CG OD1 OD2", "ASH AS4 ASPH ASPP"),
    "CYS": ("SG", "CYX CYM CYN CYS1 CYS2 CYSH"),
    "GLU": ("CG CD OE1 OE2", "GLH GL4 GLUH GLUP"),
    "HIS": ("CG ND1 CD2 CE1 NE2", "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HISP HIS1"),
    "LYS": ("CG CD CE NZ", "LYN LYP LSN LYSH LYSN"),
    "TYR": ("CG CD1 CD2 CE1 CE2 CZ OH", "TYM"),
}
_PARENTS = {state: parent for parent, (_, states) in _STATES.items() for state in states.split()}
_TERMINAL_OXYGENS = {"OT1": "O", "OC1": "O", "O1": "O", "OT2": "OXT", "OC2": "OXT", "O2": "OXT"}
_SHARED_ATOMS = {"N", "CA", "C", "O", "CB", "OXT", *_TERMINAL_OXYGENS}
_CAPS = ("ACE", "NME", "NMA", "NAC")
_BASES = {"ADE": "A", "CYT": "C", "GUA": "G", "THY": "T", "URA": "U"}
_AMBER_NUCLEOTIDE = re.compile(r"[DR]?([ACGTU])[35N]?")


def is_bulk_solvent(name: str) -> bool:
    """Say whether a residue name is that of a simulation's water or membrane."""
    return bool(_SOLVENT.fullmatch(name) or _LIPID.fullmatch(name))


def remove_solvent(model: gemmi.Model) -> bool:
    """Delete water and membrane lipids.

    Returns:
        Whether any of it was named as only simulations name it.
    """
    simulated = False
    for chain in model:
        solvent = [
            k
            for k, residue in enumerate(chain)
            if residue.name not in STANDARD_RESIDUES and _is_solvent(residue)
        ]
        simulated = simulated or any(is_bulk_solvent(chain[k].name) for k in solvent)
        for index in reversed(solvent):
            del chain[index]
    return simulated


def _is_solvent(residue: gemmi.Residue) -> bool:
    if _CRYSTAL_WATER.fullmatch(residue.name) or _LIPID.fullmatch(residue.name):
        return True
    # The PDB gives some of these names, such as SPC and OPC, to ligands, and those have carbon.
    return is_bulk_solvent(residue.name) and not any(a.name.startswith("C") for a in residue)


def has_standard_atoms(atoms: AtomTable) -> bool:
    """Say whether `use_standard_names` would leave every one of the STANDARD_RESIDUES as it is."""
    doubtful = atoms.names.astype("S1") != atoms.elements
    doubtful |= np.isin(atoms.names, np.array([*_TERMINAL_OXYGENS, "HN"], bytes))
    doubtful |= (atoms.residue_names == b"ILE") & (atoms.names == b"CD")
    doubtful |= atoms.elements == b"X"
    return STANDARD_RESIDUES.isdisjoint(name.decode() for name in atoms.residue_names[doubtful])


def use_standard_names(residue: gemmi.Residue) -> bool:
    """Give a residue and its atoms the names and elements that the PDB would.

    Returns:
        Whether the residue had a force field's name.
    """
    given = residue.name
    residue.name = _standard_name(residue)
    if residue.name in STANDARD_RESIDUES:
        _name_amino_acid_atoms(residue)
        if residue.name != given:
            residue.het_flag = "A"
    elif residue.name in _CAPS and (methyl := residue.find_atom("CA", "*")):
        methyl.name = "CH3"
    elif len(residue) == 1 and residue.name in _CHARMM_METALS:
        residue.name = residue[0].name = _CHARMM_METALS[residue.name]
        residue[0].element = gemmi.Element(residue.name)
    for atom in residue:
        if atom.element.name == "X":
            is_ion = len(residue) == 1
            atom.element = gemmi.Element(atom.name[:2] if is_ion else _initial(atom))
    return residue.name != given


def _standard_name(residue: gemmi.Residue) -> str:
    name = residue.name
    if name in STANDARD_RESIDUES:
        return name
    atoms = {atom.name.replace("*", "'") for atom in residue if _initial(atom) not in "HDML"}
    if "C1'" in atoms and "O3'" in atoms:
        amber = _AMBER_NUCLEOTIDE.fullmatch(name)
        base = amber[1] if amber else _BASES.get(name)
        if base and name not in (base, f"D{base}"):
            return base if "O2'" in atoms else f"D{base}"
    # AMBER marks the ends of a chain: NALA, CHIE.
    inner = name[1:] if len(name) == 4 and name[0] in "NC" and name not in _PARENTS else name
    if inner in STANDARD_RESIDUES:
        return inner
    # In the PDB, HSE is homoserine and HIP a phosphohistidine: the atoms tell them apart.
    parent = _PARENTS.get(inner)
    if parent and "CA" in atoms and atoms <= {*_SHARED_ATOMS, *_STATES[parent][0].split()}:
        return parent
    return name


def _name_amino_acid_atoms(residue: gemmi.Residue) -> None:
    names = {atom.name for atom in residue}
    renamed = _TERMINAL_OXYGENS | {"HN": "H"} | ({"CD": "CD1"} if residue.name == "ILE" else {})
    for index in reversed(range(len(residue))):
        atom = residue[index]
        initial = _initial(atom)
        if initial in ("M", "L"):  # Virtual sites and lone pairs.
            del residue[index]
            continue
        if atom.name in renamed and renamed[atom.name] not in names:
            atom.name = renamed[atom.name]
        # Without an element column, a name that starts a column early reads as calcium or mercury.
        if initial in ("C", "N", "O", "S", "H") and atom.element.name not in (initial, "D", "Se"):
            atom.element = gemmi.Element(initial)


def _initial(atom: gemmi.Atom) -> str:
    return atom.name.lstrip("0123456789")[:1]


def remove_free_ions(model: gemmi.Model, *, simulated: bool) -> int:
    """Delete the ions that belong to the solution, not to the molecule.

    Args:
        model: Coordinates without water.
        simulated: Whether they come from a simulation, whose salt goes even where it touches.

    Returns:
        The number of ions deleted.
    """
    ions = [(c, k, r) for c in model for k, r in enumerate(c) if _is_ion(r)]
    if not ions:
        return 0
    from scipy.spatial import KDTree  # Slow to import, and most files never come here.

    solute = [
        atom.pos.tolist()
        for chain in model
        for residue in chain
        if not _is_ion(residue)
        for atom in residue
    ]
    positions = np.nan_to_num([residue[0].pos.tolist() for *_, residue in ions])
    distances, _ = KDTree(np.nan_to_num(solute).reshape(-1, 3)).query(positions)
    free = [
        (chain, index)
        for (chain, index, residue), distance in zip(ions, distances, strict=True)
        if distance > _ION_REACH
        or (_SALT.fullmatch(residue.name) and (simulated or not _has_pdb_name(residue)))
    ]
    for chain, index in reversed(free):
        del chain[index]
    return len(free)


def _is_ion(residue: gemmi.Residue) -> bool:
    if len(residue) != 1 or gemmi.find_tabulated_residue(residue.name).is_amino_acid():
        return False
    element = residue[0].element
    return bool(_SALT.fullmatch(residue.name)) or element.is_metal or element.name in ("Br", "I")


def _has_pdb_name(ion: gemmi.Residue) -> bool:
    return ion.name in ("NA", "K", "CL", "LI", "RB", "CS")
