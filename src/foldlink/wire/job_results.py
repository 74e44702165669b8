"""From the tiers' replies to a JobResult, with the files of its folder stored as artifacts."""

import functools
import itertools
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from foldlink.core.assembly import Assessment
from foldlink.core.copy_numbers import TRIAL_MODELS, CopyComparison
from foldlink.core.evidence import Evidence
from foldlink.core.states import StateComparison, StateOrigin, StateTrial
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan, with_unlinked
from foldlink.plan.states import mixed_variants, notices_of_job
from foldlink.plan.variants import Variant, Variants
from foldlink.results.build import BuiltModel, build_outcome
from foldlink.results.copy_numbers import Tried, compare_copies, need_full_search
from foldlink.results.folder import chain_paths, write_files
from foldlink.results.outcome import FoldedSubunit, Outcome, Prediction
from foldlink.results.records import Division, Model, Provenance, Stage
from foldlink.results.states import compare_states, with_all_rows
from foldlink.v1 import assembly_pb2, common_pb2, job_pb2
from foldlink.wire.chains import Artifacts, FoldedChain, chains_in, rename_query, subunit_structure
from foldlink.wire.em_maps import decode_map_files
from foldlink.wire.enums import from_enum
from foldlink.wire.links import decode_site
from foldlink.wire.messages import decode_engine, decode_restraints, provenance
from foldlink.wire.mixtures import lines_of
from foldlink.wire.results import decode_evidence, decode_maps, encode_result, from_message
from foldlink.wire.specs import decode_options, variant_spec


def build_result(
    spec: job_pb2.JobSpec,
    whole: Variant,
    variants: Variants,
    chains: Sequence[FoldedChain],
    replies: Sequence[assembly_pb2.AssemblyResult],
    stages: Sequence[job_pb2.Stage],
    store: Artifacts,
) -> job_pb2.JobResult:
    """Make a job's result, and put each file of its folder in the store.

    Args:
        spec: What the job was asked.
        whole: Its request, and its subunits and mapped crosslinks.
        variants: Its several results, if it has them.
        chains: The chains that were folded.
        replies: The assembly tier's reply for each variant, or for the whole; none for a chain.
        stages: The job's calls of tiers.
        store: Where the tiers' files are, and where the folder's files go.
    """
    parts, assembled = list(variants.each or [whole]), list(replies)
    parts = [_as_placed(*pair, store) for pair in zip(parts, assembled, strict=False)] or parts
    mixture = assembled[0].mixture if assembled else assembly_pb2.Mixture()
    if mixture.shares:
        assembled += mixture.other_states
        parts = mixed_variants(parts[0], list(map(lines_of, assembled)))
    build = functools.partial(_outcome, spec, whole.plan, chains, stages, store)
    ranges = whole.request.options.copy_ranges
    kept = list(map(_as_trial, assembled)) if ranges and not spec.models else assembled
    outcomes = [build(*pair) for pair in itertools.zip_longest(parts, kept)]
    top, folders = outcomes[0], {p.folder: o for p, o in zip(parts, outcomes, strict=True)}
    if ranges:
        copies = _compare_trials(whole, parts, outcomes)
        best = list(folders).index(copies.trials[0].folder)
        plan = replace(parts[best].plan, notices=[*parts[best].plan.notices, *variants.notices])
        top = build(replace(whole, plan=plan), assembled[best], copies=copies)
    elif variants.each or mixture.shares:
        origin = StateOrigin.MIXTURE if mixture.shares else StateOrigin.CONDITIONS
        trials = [from_message(trial, StateTrial) for trial in mixture.trials]
        states = compare_states(origin, parts, outcomes, mixture.shares, trials)
        plan = replace(parts[0].plan, notices=notices_of_job(whole.plan, variants))
        top = build(replace(whole, plan=plan), assembled[0], states)
        top = with_all_rows(top, outcomes) if parts[0].folder else top
    result = encode_result(top.result)
    for folder, outcome in (folders | {"": top}).items():
        for path, artifact in _stored_files(outcome, whole.plan, chains, store):
            result.files.add(path=posixpath.join(folder, path), artifact=artifact)
    return result


def trials_to_search(
    spec: job_pb2.JobSpec,
    whole: Variant,
    variants: Variants,
    chains: Sequence[FoldedChain],
    replies: Sequence[assembly_pb2.AssemblyResult],
    store: Artifacts,
) -> list[int]:
    """Return the places of the trials of copies that have had a rough search and need a full one.

    The arguments are those of `build_result`.
    """
    parts = [_as_placed(*pair, store) for pair in zip(variants.each, replies, strict=True)]
    outcomes = [
        _outcome(spec, whole.plan, chains, (), store, part, _as_trial(reply, 1))
        for part, reply in zip(parts, replies, strict=True)
    ]
    folders = need_full_search(_compare_trials(whole, parts, outcomes))
    return [place for place, part in enumerate(parts) if part.folder in folders]


def _compare_trials(
    whole: Variant, parts: Sequence[Variant], outcomes: Sequence[Outcome]
) -> CopyComparison:
    ranges = whole.request.options.copy_ranges
    numbers = ({name: part.request.copies[name] for name in ranges} for part in parts)
    return compare_copies(list(map(Tried, numbers, (part.folder for part in parts), outcomes)))


def _as_trial(
    assembled: assembly_pb2.AssemblyResult, models: int = TRIAL_MODELS
) -> assembly_pb2.AssemblyResult:
    """Keep the best few models, since dozens of whole results would fill gigabytes."""
    trial = assembly_pb2.AssemblyResult()
    trial.CopyFrom(assembled)
    del trial.complexes[models:]
    for suggestion in trial.assessment.suggestions:
        del suggestion.distances[models:]
    return trial


def _as_placed(part: Variant, assembled: assembly_pb2.AssemblyResult, store: Artifacts) -> Variant:
    """Add to a plan the unlinked subunits that assembly has found a place for."""
    if not part.plan.unlinked:
        return part
    first = store.structure(assembled.complexes[0].structure.name)
    return replace(part, plan=with_unlinked(part.plan, part.request, {c.name for c in first[0]}))


def _outcome(
    spec: job_pb2.JobSpec,
    whole: Plan,
    chains: Sequence[FoldedChain],
    stages: Sequence[job_pb2.Stage],
    store: Artifacts,
    part: Variant,
    assembled: assembly_pb2.AssemblyResult | None,
    states: StateComparison | None = None,
    copies: CopyComparison | None = None,
) -> Outcome:
    plan, inputs = part.plan, part.request.files
    chains = chains_in(plan, whole, chains)
    notices = [notice for chain in chains for notice in chain.notices]
    made_by = provenance("foldlink", inputs, seed=spec.seed)
    if spec.HasField("geometry"):
        made_by.input_digests["geometry"] = spec.geometry.artifact.rpartition("/")[2]
    outcome = build_outcome(
        plan,
        list(
            _complexes(plan, assembled, store)
            if assembled
            else _chain_models(plan, chains[0], store)
        ),
        folded=dict(pair for chain in chains for pair in _folded_subunits(plan, chain, store)),
        assessment=from_message(assembled.assessment, Assessment) if assembled else None,
        notices=[*notices, *assembled.notices] if assembled else notices,
        stages=[from_message(stage, Stage) for stage in stages],
        provenance=from_message(made_by, Provenance),
        effort=from_enum(common_pb2.Effort, spec.effort or common_pb2.EFFORT_STANDARD),
        divisions=[from_message(one, Division) for one in assembled.divisions] if assembled else (),
        density_files=[store.get(one.name) for one in assembled.density_files] if assembled else (),
        em_map_files=decode_map_files(assembled, store) if assembled else None,
        inputs=inputs,
        folded_with_links=spec.fold_with_links,
        restraint_kind=decode_restraints(spec.restraints),
        engine=decode_engine(spec.engine),
        states=states,
        copies=copies,
    )
    return replace(outcome, options=decode_options(variant_spec(spec, part)))


def _stored_files(
    outcome: Outcome, whole: Plan, chains: Sequence[FoldedChain], store: Artifacts
) -> Iterator[tuple[str, common_pb2.Artifact]]:
    """Yield the path of each file of one result folder, with its artifact."""
    yield from ((path, store.put(content)) for path, content in write_files(outcome))
    subunits = outcome.plan.subunits
    chain_of = {
        index: chain for chain in chains_in(outcome.plan, whole, chains) for index in chain.subunits
    }
    originals = [index for index in chain_of if not subunits[index].copy]
    for path, index in zip(chain_paths(outcome), originals, strict=True):
        yield f"{path}.npz", store.describe(chain_of[index].geometry)
        if chosen := chain_of[index].chosen_alignment:
            a3m = rename_query(store.get(chosen.artifact), subunits[index].name)
            yield f"{path}.a3m", store.put(a3m)


def _complexes(
    plan: Plan, assembled: assembly_pb2.AssemblyResult, store: Artifacts
) -> Iterator[BuiltModel]:
    for rank, found in enumerate(assembled.complexes, start=1):
        yield BuiltModel(
            figures=Model(
                rank=rank,
                score=found.score,
                probability=found.probability,
                clashes=found.clashes,
                rmsd_to_best=found.rmsd_to_best,
                source=found.source or None,
                conformers=_conformer_names(plan, found.conformers),
                evidence=(decode_evidence(found.evidence) if found.HasField("evidence") else None),
            ),
            structure=store.structure(found.structure.name),
            interface=list(map(decode_site, found.interface)),
        )


def _conformer_names(plan: Plan, names: Sequence[str]) -> tuple[str, ...]:
    """Fill in the names that the tier was not told: those of subunits with one conformer."""
    if not any(names):
        return ()
    firsts = (unit.conformers[0].name if unit.conformers else "model 1" for unit in plan.placed)
    return tuple(name or first for name, first in zip(names, firsts, strict=True))


def _chain_models(plan: Plan, chain: FoldedChain, store: Artifacts) -> Iterator[BuiltModel]:
    for k, model in enumerate(chain.models):
        yield BuiltModel(
            figures=Model(
                rank=k + 1,
                score=model.energy,
                estimated_tm_score=model.estimated_tm_score,
                evidence=Evidence.of_terms({"folding": -model.energy}),
            ),
            structure=subunit_structure(plan, 0, [chain], store, k),
        )


def _folded_subunits(
    plan: Plan, chain: FoldedChain, store: Artifacts
) -> Iterator[tuple[int, FoldedSubunit]]:
    """Describe each subunit that is this chain, with its index in the plan."""
    chosen, best = chain.chosen_alignment, chain.models[0]
    alignment = read_alignment(InputFile("", store.get(chosen.artifact))) if chosen else None
    maps = decode_maps(store.get(chain.maps))
    for index in chain.subunits:
        subunit = plan.subunits[index]
        assert subunit.sequence
        folded = FoldedSubunit(
            name=subunit.name,
            sequence=subunit.sequence.residues,
            structure=subunit_structure(plan, index, [chain], store),
            alignment=alignment,
            maps=maps,
            prediction=from_message(chain.predicted, Prediction) if chain.predicted else None,
            contact_probability=chain.contact_probability,
            decoys=chain.decoys,
            hybrids=chain.hybrids,
            agreement=best.agreement,
            estimated_tm_score=best.estimated_tm_score,
        )
        yield index, folded
