"""What follows from the option declarations, tested for every option and every command."""

import inspect
import json
from operator import attrgetter

import click
import pytest
from click.testing import CliRunner

import foldlink
from foldlink.cli.main import main
from foldlink.core.errors import InputError
from foldlink.formats.files import InputFile
from foldlink.options import kinds
from foldlink.options.declarations import OPTIONS, Options, options_of
from foldlink.plan.entries import read_entries
from foldlink.v1 import assembly_pb2, common_pb2, crosslinks_pb2, job_pb2
from foldlink.wire.specs import decode_options, encode_spec, settings_digest
from tests.map_cases import ball_file
from tests.support import LINKS, STRUCTURES


def commands(group=main, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


def invoke(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def sample(kind):
    """Return texts that give an option of this kind another value than its default."""
    match kind:
        case kinds.ColumnsPerTable():
            return ["score=x", "a.csv=score=y"]
        case kinds.PerTable():
            return [*sample(kind.item), f"a.csv={sample(kind.item)[0]}"]
        case kinds.ByName():
            return [f"{name}={sample(kind.item)[0]}" for name in "ab"]
        case kinds.Repeated():
            return sample(kind.item) * 2
        case kinds.File():
            return [str(LINKS)]
        case kinds.Choice():
            return [kind.choices[-1]]
        case kinds.Counts():
            return ["2-6"]
        case kinds.Number():
            return [str(min(kind.high, 70))]
        case kinds.PointGroup():
            return ["a=D3"]  # Fills each of its three fields.
    return [{kinds.Flag: "yes", kinds.ResiduePair: "A:1 B:2"}.get(type(kind), "x")]


class Inline:
    def send(self, file):
        return common_pb2.Input(filename=file.filename, content=file.data)

    def read(self, message, field):
        return InputFile(message.filename, message.content)


def test_a_map_travels_cropped_from_a_manifest_and_is_known_by_its_own_digest(tmp_path):
    (tmp_path / "ball.mrc").write_bytes((whole := ball_file(12)).data)
    (tmp_path / "m.csv").write_text("inputs,em-map,resolution\nq.pdb,ball.mrc,18\n")

    (entry,) = read_entries([tmp_path / "m.csv"], [])
    spec = encode_spec([], Options(**entry.options), Inline().send)

    arrived = decode_options(spec, Inline())
    assert len(spec.em_map.content) < len(whole.data) / 5
    assert (arrived.em_map.digest, arrived.resolution) == (whole.digest, 18)
    assert arrived.cropped_map().data == Options(em_map=whole, resolution=18).cropped_map().data


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "em_map"])
def test_an_option_arrives_the_same_from_a_manifest_and_over_grpc(name, tmp_path):
    option = OPTIONS[name]
    texts, needed = sample(option.kind), dict([option.needs] if option.needs else [])
    wanted = Options(**{option.name: option.parse(texts)}, **needed)
    (tmp_path / "m.csv").write_text(f"inputs,{option.name}\nq.a3m,{';'.join(texts)}\n")

    (entry,) = read_entries([tmp_path / "m.csv"], [])
    spec = encode_spec([], wanted, Inline().send)

    assert wanted != Options(**needed)
    if option.per_row:
        assert Options(**entry.options, **needed) == wanted
    else:
        assert "holds for a whole batch" in entry.refusal
    if option.name == "geometry":
        assert spec.geometry.content == LINKS.read_bytes()
    else:
        assert decode_options(spec, Inline()) == wanted


def test_every_field_of_a_spec_is_a_declared_option():
    messages = job_pb2.JobSpec, crosslinks_pb2.TableOptions, assembly_pb2.AssemblyOptions
    fields = {field.name for message in messages for field in message.DESCRIPTOR.fields}

    others = {"screen", "inputs", "more_crosslinks", "table_options", "per_table", "assembly"}
    others |= {"max_copies"}
    others |= {"dihedral", "symmetric_subunits"}  # Parts of the value of --symmetry.
    assert fields - others == {option.proto or option.name for option in OPTIONS.values()}


def test_a_spec_keeps_the_bytes_that_stored_jobs_and_batches_know_it_by():
    options = Options(
        seed=3, linker="DSS", crosslinks=LINKS, sequences=LINKS, database="lab", minimize="rigid"
    )

    assert (
        encode_spec([], Options(minimize="rigid"), None).SerializeToString().hex()
        == "4002500158016a0082010408011001"
    )
    assert settings_digest(options) == "32be46c4"


@pytest.mark.parametrize(
    ("command", "words", "functions"),
    [
        ("predict", "predict", "predict Client.predict"),
        ("predict", "batch", "Client.batch"),
        ("predict", "jobs submit", "Client.submit"),
        ("assemble", "assemble", "assemble Client.assemble"),
        ("rank", "rank", "rank Client.rank"),
        ("check", "check", "check Client.check"),
        ("score", "score", "Client.score"),
        ("search", "search", "Client.search"),
        ("geometry", "geometry", "Client.geometry"),
        ("restraints", "restraints", "Client.export_restraints"),
    ],
)
def test_commands_and_functions_take_their_declared_options(command, words, functions):
    flags = {flag for p in dict(commands())[tuple(words.split())].params for flag in p.opts}

    assert flags >= {option.flag for option in options_of(command)} - {None}
    for function in (attrgetter(name)(foldlink) for name in functions.split()):
        parameters = inspect.signature(function).parameters
        assert all(p.kind is not p.VAR_KEYWORD for p in parameters.values())
        for option in options_of(command):
            assert option.check(parameters[option.name].default) == option.default
            assert f"{option.name}: {option.help[:20]}" in function.__doc__


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        (words, flag)
        for words, command in commands()
        for option in command.params
        if isinstance(option, click.Option) and not (option.is_flag or option.multiple)
        for flag in option.opts
    ],
    ids=lambda value: value if isinstance(value, str) else " ".join(value),
)
def test_no_option_of_any_command_drops_a_value(words, flag):
    done = invoke(*words, flag, "11", "--help", flag, "22")

    assert done.exit_code == 2
    assert flag in done.stderr or flag == "-o"
    assert "takes one value, but is given '11' and '22'" in done.stderr


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        (words, option.opts[0])
        for words, command in commands()
        for option in command.params
        if isinstance(option, click.Option) and "=" in (option.metavar or "").replace("=]", "")
    ],
    ids=lambda value: value if isinstance(value, str) else " ".join(value),
)
def test_one_name_cannot_have_two_values(words, flag):
    done = invoke(*words, flag, "A=2", flag, "A=3")

    assert done.exit_code == 2
    assert f"{flag} is given both A=2 and A=3" in done.stderr


def test_the_same_value_twice_is_no_conflict():
    done = invoke(
        *("check", STRUCTURES[0], "--json", "--effort=fast", "--effort", "fast"),
        *("--copies", "HBA=2", "--copies", "HBA=2"),
    )

    assert len(json.loads(done.stdout)["inputs"][0]["subunits"]) == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"seed": -1}, "seed -1 is not between 0 and"),
        ({"seed": 1.5}, "not a whole number"),
        ({"models": "5"}, "models '5' is not a number"),
        ({"models": 101}, "past the limit of 100"),
        ({"min_score": float("nan")}, "min-score nan is not a number"),
        ({"max_fdr": 5}, "max-fdr 5 is not between 0 and 1"),
        ({"effort": "quick"}, "not one of fast, standard, paper"),
        ({"single_sequence": "false"}, "not True or False"),
        ({"copies": ["A=2"]}, "is not a dict"),
        ({"contacts": ("A:1", "B:2")}, "is not a pair"),
        ({"symmetry": "T"}, "not a symmetry"),
        ({"noise": 1}, "--noise needs --method improvised"),
        ({"crosslinks": [LINKS] * 101}, "past the limit of 100"),
        ({"crosslinks": []}, "no rows and no files"),
        ({"crosslinks": ("A", 1, "B", 2)}, "put a single row in a list"),
        ({"crosslinks": [("A", 1, "B")]}, "has the row"),
    ],
)
def test_a_bad_value_is_refused_by_name(given, cause):
    with pytest.raises(InputError, match=cause):
        Options(**given)


def test_a_manifest_pools_tables_and_drops_no_value(tmp_path):
    (tmp_path / "m.csv").write_text(
        "name,inputs,Crosslinks 1,Crosslinks 2,copies,Min score\n"
        "#1,a.pdb,x.csv;y.csv,z.csv,,40\n"
        "# A comment\n"
        "two,a.pdb,x.csv,,A=2;A=3,\n"
    )

    first, second = read_entries([tmp_path / "m.csv"], [])

    assert first.options == {
        "crosslinks": [tmp_path / name for name in ("x.csv", "y.csv", "z.csv")],
        "min_score": 40,
    }
    assert "line 4 of m.csv: --copies is given both A=2 and A=3" in second.refusal


def test_a_number_may_have_a_decimal_comma_unless_that_is_open():
    assert [OPTIONS["min_score"].parse([text]) for text in ("40,5", "0,050")] == [40.5, 0.05]
    with pytest.raises(InputError, match="has '1,234' where a number"):
        OPTIONS["min_score"].parse(["1,234"])


def test_a_batch_follows_links_to_folders_once(tmp_path):
    for name in ("inputs", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere/q.a3m").touch()
    (tmp_path / "inputs/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "inputs/loop").symlink_to(tmp_path / "inputs")

    assert [entry.name for entry in read_entries([tmp_path / "inputs"], [])] == ["linked/q"]
