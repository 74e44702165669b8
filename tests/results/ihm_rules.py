"""What version 1.29 of the IHMCIF dictionary asks of the categories that `deposit` writes.

No package carries that dictionary, so these rules were read from ihmwg/IHMCIF and set down here.
An item is `name:type`, with `!` if it is mandatory, and `>PARENT` if it refers to another item.
"""

_PARENTS = {
    "entity": "entity.id",
    "polymer": "entity_poly_seq.entity_id",
    "position": "entity_poly_seq.num",
    "monomer": "entity_poly_seq.mon_id",
    "asym": "struct_asym.id",
    "software": "software.pdbx_ordinal",
    "segment": "ihm_entity_poly_segment.id",
    "dataset": "ihm_dataset_list.id",
    "datasets": "ihm_dataset_group.id",
    "assembly": "ihm_struct_assembly.id",
    "representation": "ihm_model_representation.id",
    "start": "ihm_starting_model_details.starting_model_id",
    "protocol": "ihm_modeling_protocol.id",
    "analysis": "ihm_modeling_post_process.id",
    "model": "ihm_model_list.model_id",
    "models": "ihm_model_group.id",
    "ensemble": "ihm_ensemble_info.ensemble_id",
    "reagent": "ihm_chemical_component_descriptor.id",
    "link": "ihm_cross_link_list.id",
    "restraint": "ihm_cross_link_restraint.id",
    "feature": "ihm_feature_list.feature_id",
}
_RANGE = """seq_id_begin:int!>position seq_id_end:int!>position comp_id_begin:ucode!>monomer
    comp_id_end:ucode!>monomer"""
_ENDS = " ".join(
    f"entity_id_{k}:code!>polymer seq_id_{k}:int!>position comp_id_{k}:ucode!>monomer" for k in "12"
)
_ITEMS = {
    "atom_site": "ihm_model_id:int>model",
    "pdbx_poly_seq_scheme": "ihm_model_id_list:code",
    "struct": "pdbx_structure_determination_methodology:line",
    "ihm_chemical_component_descriptor": """id:int! auth_name:line! chemical_name:line
        common_name:line smiles:line smiles_canonical:line inchi:line inchi_key:line
        details:text""",
    "ihm_entity_poly_segment": f"id:int! entity_id:code!>polymer {_RANGE}",
    "ihm_struct_assembly": "id:int! name:line description:text",
    "ihm_struct_assembly_details": """id:int! assembly_id:int!>assembly
        parent_assembly_id:int!>assembly entity_description:line entity_id:code!>entity
        asym_id:code!>asym entity_poly_segment_id:int>segment""",
    "ihm_dataset_list": "id:int! data_type:line! database_hosted:ucode! details:text",
    "ihm_dataset_group": "id:int! name:line application:line details:text",
    "ihm_dataset_group_link": "group_id:int!>datasets dataset_list_id:int!>dataset",
    "ihm_dataset_related_db_reference": """id:int! dataset_list_id:int!>dataset db_name:line!
        accession_code:code! version:code details:text""",
    "ihm_model_representation": "id:int! name:line details:text",
    "ihm_model_representation_details": """id:int! representation_id:int!>representation
        entity_id:code!>entity entity_description:line entity_asym_id:code!>asym
        entity_poly_segment_id:int>segment model_object_primitive:line starting_model_id:code>start
        model_mode:line model_granularity:line model_object_count:int description:text""",
    "ihm_starting_model_details": """starting_model_id:code! entity_id:code!>entity
        entity_description:line asym_id:code!>asym entity_poly_segment_id:int>segment
        starting_model_source:line! starting_model_auth_asym_id:code!
        starting_model_sequence_offset:int dataset_list_id:int!>dataset description:text""",
    "ihm_modeling_protocol": "id:int! num_steps:int! protocol_name:line details:text",
    "ihm_modeling_protocol_details": """id:int! protocol_id:int!>protocol step_id:int!
        struct_assembly_id:int>assembly dataset_group_id:int>datasets step_name:line
        step_method:line num_models_begin:int num_models_end:int multi_scale_flag:ucode
        multi_state_flag:ucode ordered_flag:ucode ensemble_flag:ucode software_id:int>software
        script_file_id:int description:text""",
    "ihm_modeling_post_process": """id:int! protocol_id:int!>protocol analysis_id:int! step_id:int!
        type:line! feature:code! num_models_begin:int num_models_end:int
        struct_assembly_id:int>assembly dataset_group_id:int>datasets software_id:int>software
        script_file_id:int details:text""",
    "ihm_feature_list": "feature_id:int! feature_type:line! entity_type:line! details:text",
    "ihm_poly_residue_feature": f"""ordinal_id:int! feature_id:int!>feature entity_id:code!>polymer
        asym_id:code>asym {_RANGE} interface_residue_flag:ucode residue_range_granularity:line
        rep_atom:code""",
    "ihm_cross_link_list": f"""id:int! group_id:int! entity_description_1:line
        entity_description_2:line {_ENDS} linker_chem_comp_descriptor_id:int>reagent
        linker_type:line! dataset_list_id:int!>dataset details:text""",
    "ihm_cross_link_restraint": f"""id:int! group_id:int!>link {_ENDS} asym_id_1:code!>asym
        asym_id_2:code!>asym atom_id_1:atcode atom_id_2:atcode restraint_type:line
        conditional_crosslink_flag:line model_granularity:line! distance_threshold:float! psi:float
        sigma_1:float sigma_2:float pseudo_site_flag:ucode""",
    "ihm_cross_link_result": """id:int! restraint_id:int!>restraint ensemble_id:int>ensemble
        model_group_id:int>models num_models:int distance_threshold:float! median_distance:float!
        details:text""",
    "ihm_derived_distance_restraint": """id:int! group_id:int feature_id_1:int!>feature
        feature_id_2:int!>feature restraint_type:line! distance_lower_limit:float
        distance_upper_limit:float distance_lower_limit_esd:float distance_upper_limit_esd:float
        distance_threshold_mean:float distance_threshold_esd:float probability:float mic_value:float
        random_exclusion_fraction:float group_conditionality:code dataset_list_id:int!>dataset""",
    "ihm_model_list": """model_id:int! model_name:line assembly_id:int!>assembly
        protocol_id:int!>protocol representation_id:int!>representation""",
    "ihm_model_group": "id:int! name:line details:text",
    "ihm_model_group_link": "group_id:int!>models model_id:int!>model",
    "ihm_model_representative": """id:int! model_group_id:int!>models model_id:int!>model
        selection_criteria:line!""",
    "ihm_residues_not_modeled": f"""id:int! model_id:int!>model entity_description:line
        entity_id:code!>polymer asym_id:code!>asym {_RANGE} reason:line details:text""",
    "ihm_ensemble_info": """ensemble_id:int! ensemble_name:line post_process_id:int>analysis
        model_group_id:int>models ensemble_clustering_method:line ensemble_clustering_feature:line
        num_ensemble_models:int! num_ensemble_models_deposited:int ensemble_precision_value:float
        ensemble_file_id:int details:text model_group_superimposed_flag:ucode sub_sample_flag:ucode
        sub_sampling_type:code""",
}
# The values that an item of this name may have, or those of them that bear on Foldlink.
_ENUMERATIONS = {
    "data_type": "Crosslinking-MS data|Experimental model|De Novo model|Other",
    "db_name": "PDB|PRIDE|MODEL ARCHIVE|MASSIVE|ProXL|jPOSTrepo|iProX|AlphaFoldDB|ProteomeXchange",
    "model_object_primitive": "atomistic",
    "model_mode": "rigid|flexible",
    "model_granularity": "by-atom|by-residue|by-feature",
    "starting_model_source": "experimental model|ab initio model|other",
    "type": "filter|cluster|rescore|validation|other|none",
    "feature": "energy/score|RMSD|dRMSD|other|none",
    "feature_type": "atom|residue|residue range",
    "entity_type": "polymer|non-polymer",
    "linker_type": "EDC|DSS|EGS|BS3|BS2G|DST|sulfo-SDA|sulfo-SMCC|DSSO|DSG|BSP|BMSO|DHSO|CYS|SDA|"
    "DSA|BrdU|LCSDA|CDI|ADH|L-Photo-Leucine|KArGO|BrEtY|DSBU|DSPP|TBDSPP|DMTMM|PDH|Other",
    "restraint_type": "harmonic|upper bound|lower bound",
    "conditional_crosslink_flag": "ALL|ANY",
    "selection_criteria": "lowest energy|fewest violations|best scoring model",
    "ensemble_clustering_method": "Hierarchical|Density based threshold-clustering|Other",
    "ensemble_clustering_feature": "RMSD|dRMSD|other",
}
REAGENT_NAMES = _ENUMERATIONS["linker_type"].split("|")


def extension():
    """Write the rules as the save frames of a dictionary, to follow those of PDBx."""
    lines = []
    for category, items in _ITEMS.items():
        if category.startswith("ihm_"):
            lines += [f"save_{category}", f"_category.id {category}", "_category.mandatory_code no"]
            lines.append("save_")
        for item in items.split():
            described, _, parent = item.partition(">")
            name, kind = described.rstrip("!").split(":")
            full = f"'_{category}.{name}'"
            lines += [f"save__{category}.{name}", f"_item.name {full}"]
            lines += [f"_item.category_id {category}", f"_item_type.code {kind}"]
            lines.append(f"_item.mandatory_code {'yes' if '!' in described else 'no'}")
            if parent:
                lines.append(f"_item_linked.child_name {full}")
                lines.append(f"_item_linked.parent_name '_{_PARENTS[parent]}'")
            is_flag = name.endswith(("_flag", "_hosted"))
            if values := _ENUMERATIONS.get(name, "YES|NO" if is_flag else ""):
                lines += ["loop_", "_item_enumeration.value", *map(repr, values.split("|"))]
            lines.append("save_")
    return "\n".join(lines) + "\n"
