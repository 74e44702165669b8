"""The assembly tier's call that scores one structure, to and from messages."""

from dataclasses import asdict, dataclass, replace

from google.protobuf import json_format

from foldlink.core.assembly import MeasuredLink
from foldlink.core.crosslinks import Link
from foldlink.core.errors import InputError
from foldlink.core.json_records import to_json
from foldlink.core.names import EVERY_NAME
from foldlink.core.scores import Measurements
from foldlink.formats.files import InputFile
from foldlink.molecule.predicted import PredictedComplex
from foldlink.plan.job import Plan, read_plan, with_chains_as_subunits
from foldlink.v1 import assembly_pb2, crosslinks_pb2
from foldlink.wire.links import load_structures
from foldlink.wire.messages import provenance
from foldlink.wire.specs import FileSource


@dataclass(frozen=True)
class ScoringCall:
    """A ScoreCrosslinksRequest, read and checked, with a link for each row that maps."""

    plan: Plan
    links: list[Link]
    files: list[InputFile]

    @property
    def model(self) -> PredictedComplex:
        """The structure to score."""
        subunit = self.plan.subunits[0]
        structure = subunit.conformers[0].structure
        return PredictedComplex(name=subunit.name, structure=structure, has_plddt=subunit.predicted)


def decode_scoring_call(
    request: assembly_pb2.ScoreCrosslinksRequest, store: FileSource
) -> ScoringCall:
    """Read a request's structure, its tables and its map."""
    given = load_structures(request, "structure", store)
    if not (given.crosslinks or given.em_map):
        raise InputError("give --crosslinks or --em-map to score it by", field="crosslinks")
    plan = read_plan(replace(given, rigid=[EVERY_NAME]))
    rows = plan.crosslinks.rows if plan.crosslinks else []
    return ScoringCall(plan, [row.link for row in rows if row.link], given.files)


def encode_scored(found: Measurements, call: ScoringCall) -> assembly_pb2.ScoreCrosslinksResponse:
    """Give each row of the tables its fate, and its measurement if it maps."""
    of_link, plan = dict(zip(call.links, found.links, strict=True)), call.plan
    if plan.crosslinks:
        between = {link for link, one in of_link.items() if one.between_subunits}
        plan = with_chains_as_subunits(plan, between)
    rows = (
        replace(
            of_link[mapped.link] if mapped.link else MeasuredLink(),
            file=mapped.row.file,
            line=mapped.row.line,
            fate=mapped.fate,
        )
        for mapped in (plan.crosslinks.rows if plan.crosslinks else ())
    )
    answer = assembly_pb2.ScoreCrosslinksResponse(
        crosslinks=[
            json_format.Parse(to_json(row), crosslinks_pb2.ScoredCrosslink()) for row in rows
        ],
        notices=plan.notices,
        violation_groups=[crosslinks_pb2.ViolationGroup(**asdict(group)) for group in found.groups],
        provenance=provenance("foldlink", call.files),
        chains=[chain.name for chain in plan.subunits[0].chains if chain.residues],
        into_map=found.into_map,
    )
    if found.em_map:
        json_format.Parse(to_json(found.em_map), answer.em_map)
    return answer
