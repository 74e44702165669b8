"""PDB and mmCIF files, through gemmi."""

import re

import gemmi
import numpy as np

from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_ATOMS, MAX_COORDINATE, require_at_most
from foldlink.core.structure import amino_acids, ca_trace, from_model
from foldlink.formats.files import InputFile

# Entries from before 1996 carry their code and a line number where the element now stands.
_OLD_COLUMNS = re.compile(r"^ATOM  .{66}\d\w{3} *\d+$", re.MULTILINE)
_PDB_NUMBER = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+) *")
CONFIDENCE_REMARK = "REMARK   3 B-FACTORS ARE PREDICTED LDDT (PLDDT), FROM 0 TO 100"
_PREDICTED = re.compile(r"^(TITLE .*ALPHAFOLD|REMARK .*PLDDT|_ma_qa_metric_local\.)", re.MULTILINE)
# Experiments, and ModelCIF files without local scores.
_MEASURED = re.compile(r"^(EXPDTA|_exptl\.method|_ma_model_list\.)", re.MULTILINE)


def read_structure(file: InputFile) -> gemmi.Structure:
    """Read the first model and conformer, without water. Names and numbers stay the author's."""
    with file.reading():
        try:
            parsed = _parse(file.text)
        except (RuntimeError, ValueError, IndexError) as error:
            raise InputError(f"this is not a readable PDB or mmCIF file ({error})") from None
        if not len(parsed) or not parsed[0].count_atom_sites():
            raise InputError("it holds no atoms; a PDB or mmCIF file is needed")
        require_at_most(parsed[0].count_atom_sites(), MAX_ATOMS, "atoms")
        parsed.add_entity_types(overwrite=False)
        parsed.remove_waters()
        parsed.remove_empty_chains()
        for chain in parsed[0]:
            for residue in chain:
                if residue.get_ca() and residue.seqid.num is None:
                    raise InputError(f"a residue of chain {chain.name!r} has no number")
                # After a TER record or an ion in mid-chain, gemmi takes the rest for ligands.
                if residue.het_flag == "A" and residue.get_ca():
                    residue.entity_type = gemmi.EntityType.Polymer
            _keep_first_conformer(chain)
        structure = from_model(parsed[0])
        if not any(amino_acids(structure)):
            raise InputError("it holds no protein chain with Cα atoms")
        positions = np.array([site.atom.pos.tolist() for site in structure[0].all()])
        if not (np.abs(positions) <= MAX_COORDINATE).all():
            raise InputError(f"it has coordinates that are missing or past ±{MAX_COORDINATE:,g} Å")
        return structure


def _parse(text: str) -> gemmi.Structure:
    if re.search(r"^[ \t]*_atom_site\.", text, re.MULTILINE):
        structure = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0])
    else:
        structure = _parse_pdb(text)
    structure.merge_chain_parts()
    return structure


def _parse_pdb(text: str) -> gemmi.Structure:
    # gemmi takes a malformed number for 0, and counts columns in bytes.
    for line in re.findall(r"^(?:ATOM  |HETATM).*", text, re.MULTILINE):
        placed = all(_PDB_NUMBER.fullmatch(line[k : k + 8]) for k in (30, 38, 46))
        if not (placed and line.isascii() and line[22:26].strip()):
            raise InputError(f"this line does not fit the PDB format's columns: {line[:80]!r}")
    # Files joined end to end hold several END records, and gemmi would stop at the first.
    joined = re.sub(r"(?m)^END( .*)?$", "TER", text)
    return gemmi.read_pdb_string(joined, max_line_length=72 if _OLD_COLUMNS.search(text) else 0)


def _keep_first_conformer(chain: gemmi.Chain) -> None:
    """Drop alternative locations, and refuse the repeats that they do not explain.

    gemmi's own method drops every repeat, which would lose a second chain of the same name.
    """
    seen = set()
    alternatives = []
    for index, residue in enumerate(chain):
        key = (str(residue.seqid), residue.entity_type)
        if key in seen and all(atom.has_altloc() for atom in residue):
            alternatives.append(index)
        elif residue.entity_type == gemmi.EntityType.Polymer:
            names = [(atom.name, atom.altloc) for atom in residue if not atom.is_hydrogen()]
            if key in seen or len(set(names)) < len(names):
                raise InputError(
                    f"chain {chain.name!r} has residue {residue.seqid} twice; "
                    "give each chain a name of its own"
                )
        seen.add(key)
    for index in reversed(alternatives):
        del chain[index]
    for residue in chain:
        names_in_order = [atom.name for atom in residue]
        for index in reversed(range(len(residue))):
            if residue[index].has_altloc() and names_in_order.index(residue[index].name) < index:
                del residue[index]
            else:
                residue[index].altloc = "\0"


def holds_confidence(file: InputFile, structure: gemmi.Structure) -> bool:
    """Say whether a file's B-factors are a predictor's confidence, from 0 to 100."""
    residues = [residue for _, residue in amino_acids(structure)]
    values = np.array([residue.get_ca().b_iso for residue in residues])
    if not (values.min() >= 0 and 1 < values.max() <= 100):
        return False
    if _PREDICTED.search(file.text):
        return True
    # ColabFold's files have no header. Confidence is one value for each residue, and is highest in
    # the core, where true B-factors are lowest.
    if _MEASURED.search(file.text) or any(len({atom.b_iso for atom in r}) > 1 for r in residues):
        return False
    from scipy.spatial import KDTree  # Slow to import, and most commands never come here.

    tree = KDTree(ca_trace(structure))
    burial = tree.query_ball_point(tree.data, 10.0, return_length=True)
    varied = len(values) >= 20 and values.std() > 0 and burial.std() > 0
    return bool(varied and np.median(values) > 40 and np.corrcoef(values, burial)[0, 1] > 0.2)


def write_mmcif(structure: gemmi.Structure) -> bytes:
    return mmcif_document(structure).as_string().encode()


def mmcif_document(structure: gemmi.Structure) -> gemmi.cif.Document:
    groups = gemmi.MmcifOutputGroups(True, cell=False, symmetry=False, auth_all=True)
    return structure.make_mmcif_document(groups)


def write_pdb(structure: gemmi.Structure, *, predicted: bool = False) -> bytes:
    """Write a PDB file. Chain and ligand names too long for its columns are shortened."""
    fitted = structure.clone()
    fitted.raw_remarks = [CONFIDENCE_REMARK] if predicted else []
    fitted.shorten_ccd_codes()
    if any(len(chain.name) > 2 for chain in fitted[0]):
        fitted.shorten_chain_names()
    options = gemmi.PdbWriteOptions(cryst1_record=False, seqres_records=False)
    return fitted.make_pdb_string(options).encode()
