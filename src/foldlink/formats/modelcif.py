"""ModelCIF: mmCIF with what a computed model needs beside its coordinates."""

from collections.abc import Collection, Sequence
from importlib.metadata import version
from typing import Any

import gemmi

from foldlink.formats.coordinates import mmcif_document

_LOCAL, _GLOBAL = 1, 2


def write_modelcif(
    structure: gemmi.Structure, scored_chains: Collection[str], tm_score: float | None
) -> bytes:
    """Write a model. In `scored_chains`, the B-factors are confidence from 0 to 100."""
    document = mmcif_document(structure)
    block = document.sole_block()

    def table(category: str, columns: str, *rows: Sequence[Any]) -> None:
        if rows:
            values = zip(columns.split(), zip(*rows, strict=True), strict=True)
            block.set_mmcif_category(f"_{category}.", {name: list(cells) for name, cells in values})

    table("audit_conform", "dict_name dict_version", ("mmcif_ma.dic", "1.4.9"))
    table("struct", "entry_id pdbx_structure_determination_methodology", ("model", "computational"))
    table(
        "software",
        "pdbx_ordinal name classification version",
        (1, "Foldlink", "model building", version("foldlink")),
    )
    table("ma_software_group", "ordinal_id group_id software_id", (1, 1, 1))
    entities = list(enumerate(structure.entities, start=2))
    table(
        "ma_data",
        "id name content_type",
        (1, "model", "model coordinates"),
        *((k, entity.name, "target") for k, entity in entities),
    )
    table(
        "ma_target_entity",
        "entity_id data_id origin",
        *((entity.name, k, None) for k, entity in entities),
    )
    table(
        "ma_target_entity_instance",
        "asym_id entity_id",
        *((asym, entity.name) for _, entity in entities for asym in entity.subchains),
    )
    table(
        "ma_protocol_step",
        "ordinal_id protocol_id step_id method_type software_group_id",
        (1, 1, 1, "modeling", 1),
    )
    table("ma_model_list", "ordinal_id model_name data_id model_type", (1, "model", 1, "Other"))
    table("ma_model_group", "id name", (1, "models"))
    table("ma_model_group_link", "group_id model_id", (1, 1))

    residues = [
        (residue.subchain, residue.label_seq, residue.name, f"{residue.get_ca().b_iso:.2f}")
        for chain in structure[0]
        if chain.name in scored_chains
        for residue in chain
        if residue.label_seq and residue.get_ca()
    ]
    metrics = [(_LOCAL, "pLDDT", "pLDDT", "local", 1)] if residues else []
    metrics += [(_GLOBAL, "pTM", "pTM", "global", 1)] if tm_score is not None else []
    table("ma_qa_metric", "id name type mode software_group_id", *metrics)
    if tm_score is not None:
        table(
            "ma_qa_metric_global",
            "ordinal_id model_id metric_id metric_value",
            (1, 1, _GLOBAL, f"{tm_score:.3f}"),
        )
    table(
        "ma_qa_metric_local",
        "ordinal_id model_id metric_id label_asym_id label_seq_id label_comp_id metric_value",
        *((k, 1, _LOCAL, *residue) for k, residue in enumerate(residues, start=1)),
    )
    return document.as_string().encode()
