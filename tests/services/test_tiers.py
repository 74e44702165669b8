"""Each tier called directly, as another system would."""

import hashlib

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from foldlink import __version__
from foldlink.v1 import assembly_pb2, folding_pb2, inference_pb2, msa_pb2
from foldlink.v1.assembly_pb2_grpc import AssemblyServiceStub
from foldlink.v1.common_pb2 import EFFORT_FAST, Input
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink.v1.msa_pb2_grpc import MsaServiceStub
from foldlink_inference.release import DIGEST
from tests.support import GLOBINS, LINKS, PEPTIDE, STRUCTURES, inline, refusal, result_of, until

QUERY = inline(f">q\n{PEPTIDE}\n", "q.fasta")


@pytest.fixture(scope="module")
def found(server):
    request = msa_pb2.BuildAlignmentRequest(query=QUERY, database="globins")
    return result_of(MsaServiceStub(server.channel).BuildAlignment(request))


@pytest.fixture(scope="module")
def predicted(server, found):
    request = inference_pb2.PredictGeometryRequest(alignment={"artifact": found.alignment.name})
    return result_of(InferenceServiceStub(server.channel).PredictGeometry(request))


@pytest.fixture
def fold(server, predicted):
    def call(sequence=QUERY, **fields):
        geometry = Input(artifact=predicted.geometry.name)
        request = folding_pb2.FoldDecoysRequest(geometry=geometry, sequence=sequence, **fields)
        return FoldingServiceStub(server.channel).FoldDecoys(request)

    return call


def test_a_search_finds_homologues_and_records_its_input(found):
    assert found.rows > 15
    assert found.provenance.version == __version__
    assert found.provenance.input_digests == {"query": hashlib.sha256(QUERY.content).hexdigest()}


def test_a_database_is_named_and_never_given_as_a_path(server):
    stub = MsaServiceStub(server.channel)
    request = msa_pb2.BuildAlignmentRequest(query=QUERY, database=str(GLOBINS))

    refused = refusal(lambda: list(stub.BuildAlignment(request)))

    assert refused[:3] == ("NOT_FOUND", "NOT_FOUND", "database")
    assert [db.name for db in stub.ListDatabases(msa_pb2.ListDatabasesRequest()).databases] == [
        "globins"
    ]


def test_geometry_names_the_weights_that_made_it(server, predicted):
    (model,) = (
        InferenceServiceStub(server.channel).ListModels(inference_pb2.ListModelsRequest()).models
    )

    assert predicted.geometry.size_bytes == pytest.approx(400 * len(PEPTIDE) ** 2, rel=0.01)
    assert predicted.provenance.weights_digest == model.weights_digest == DIGEST
    assert (model.networks, model.loaded) == (5, True)


def test_a_range_of_decoys_can_be_split(fold):
    whole = result_of(fold(count=4, seed=3)).decoys

    halves = [
        d for first in (0, 2) for d in result_of(fold(first_index=first, count=2, seed=3)).decoys
    ]

    assert sorted(halves, key=lambda decoy: decoy.energy) == list(whole)


@pytest.fixture
def relax(server, predicted):
    def call(**fields):
        geometry = Input(artifact=predicted.geometry.name)
        request = folding_pb2.RelaxStructureRequest(geometry=geometry, **fields)
        return result_of(FoldingServiceStub(server.channel).RelaxStructure(request)).models

    return call


def test_relaxing_gives_each_backbone_the_same_model_alone_or_with_others(fold, relax):
    decoys = [Input(artifact=d.structure.name) for d in result_of(fold(count=5)).decoys]

    together = relax(structures=decoys[:2], peers=decoys)

    assert list(together) == [relax(structures=[d], peers=decoys)[0] for d in decoys[:2]]
    assert together[0].structure != together[1].structure
    (unaided,) = relax(structures=decoys[:1])
    assert unaided.estimated_tm_score == pytest.approx(together[0].estimated_tm_score, abs=0.1)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({}, "structures"),
        ({"structures": [inline(STRUCTURES[0])]}, "geometry"),
        ({"structures": [inline(STRUCTURES[0])], "peers": [inline(STRUCTURES[1])]}, "peers[0]"),
    ],
)
def test_a_bad_request_to_relax_names_its_field(relax, fields, field):
    code, _, named, _ = refusal(lambda: relax(**fields))

    assert (code, named) == ("INVALID_ARGUMENT", field)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"count": 0}, "count"),
        ({"count": 1001}, "count"),
        ({"count": 1, "sequence": inline(">q\nMQIFVKTLTG\n")}, "geometry"),
        ({"count": 1, "sequence": Input()}, "sequence"),
        ({"count": 1, "restraints": 7}, "restraints"),
        ({"count": 1, "links": [{"residue1": 1, "residue2": 36, "max_distance": 9}]}, "links[0]"),
        ({"count": 1, "links": [{"residue1": 1, "residue2": 30}]}, "links[0]"),
    ],
)
def test_a_bad_request_names_its_field(fold, fields, field):
    code, _, named, _ = refusal(lambda: list(fold(**fields)))

    assert (code, named) == ("INVALID_ARGUMENT", field)


def test_a_full_tier_says_when_to_retry_and_hanging_up_frees_it(server, fold):
    running = [fold(count=1000) for _ in range(2)]
    assert [next(stream).progress.activity for stream in running] == ["folding"] * 2

    with pytest.raises(grpc.RpcError) as caught:
        list(fold(count=1))
    for stream in running:
        stream.cancel()

    retry = error_details_pb2.RetryInfo()
    assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert any(detail.Unpack(retry) for detail in rpc_status.from_call(caught.value).details)
    assert retry.retry_delay.seconds == 1
    until(lambda: server.metric("foldlink_slots_busy", tier="folding") == 0)
    calls = "foldlink_rpc_calls_total"
    until(lambda: server.metric(calls, method="FoldDecoys", code="CANCELLED") >= 2)


def test_scoring_a_complex_agrees_with_its_assembly(server):
    stub = AssemblyServiceStub(server.channel)
    table = inline(LINKS.read_text() + "HBA,11,albumin,3,DSS,30\nHBA,1,HBB,1,,4\n")
    loner = inline(STRUCTURES[0].read_text(), "loner.pdb")
    request = assembly_pb2.AssembleComplexRequest(
        subunits=[*map(inline, STRUCTURES), loner], crosslinks=table, models=3, effort=EFFORT_FAST
    )

    assembled = result_of(stub.AssembleComplex(request))

    assert (len(assembled.complexes), assembled.unplaced) == (3, ["loner"])
    scored = stub.ScoreCrosslinks(
        assembly_pb2.ScoreCrosslinksRequest(
            structure={"artifact": assembled.complexes[0].structure.name},
            crosslinks=inline(table.content.decode().replace("HB", "")),
        )
    ).crosslinks
    assert [row.HasField("distance") for row in scored] == [True] * 12 + [False, True]
    assert (
        sum(r.distance > r.max_distance for r in scored)
        == assembled.complexes[0].violated_links
        > 0
    )
    assessed = assembled.assessment.links
    assert [row.distance for row in assessed[:12]] == pytest.approx(
        [r.distance for r in scored[:12]], abs=0.01
    )
    assert all(
        row.path_length >= row.distance for row in scored[:12] if row.HasField("path_length")
    )
    assert assessed[-1].suspect


@pytest.mark.parametrize(
    ("pair", "cause"),
    [(("A", "7", "B", "999"), "no residue B:999"), (("A", "7", "A", "11"), "do not join all")],
)
def test_links_given_directly_are_checked(server, pair, cause):
    first, second = ({"chain": pair[k], "residue": pair[k + 1]} for k in (0, 2))
    link = {"pairs": [{"first": first, "second": second}], "max_distance": 30}
    request = assembly_pb2.AssembleComplexRequest(subunits=map(inline, STRUCTURES), links=[link])

    _, _, field, message = refusal(
        lambda: list(AssemblyServiceStub(server.channel).AssembleComplex(request))
    )

    assert field == "links"
    assert cause in message
