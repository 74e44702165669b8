"""A job's options to and from protobuf.

An option travels in the field of its name, in a request itself or in the request's `table_options`
or `assembly`. Its values for single tables travel in `table_options.per_table`. Nothing here lists
the options.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from google.protobuf.message import Message

from foldlink.core.assembly import Symmetry, SymmetryKind, SymmetryOption
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_TABLES, require_at_most
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.files import InputFile
from foldlink.options import kinds
from foldlink.options.declarations import OPTIONS, Option, Options
from foldlink.plan.job import Request
from foldlink.plan.variants import Variant
from foldlink.v1 import assembly_pb2, common_pb2, crosslinks_pb2, job_pb2
from foldlink.wire.enums import from_enum, to_enum

Send = Callable[[InputFile], common_pb2.Input]  # Uploads a file, or puts it inline.

_SECTIONS = ("table_options", "assembly")
# A spec's bytes identify a job that is submitted again, and a batch's finished entry. Stored specs
# have these fields set. Any other is unset at its default, so that a new option changes no spec.
_ALWAYS_SET = ("effort", "engine", "restraints", "method", "minimize")


class FileSource(Protocol):
    """Whatever fetches the files that a request carries or points to, such as an artifact store."""

    def read(self, message: common_pb2.Input, field: str, /) -> InputFile: ...


def encode_spec(inputs: Iterable[InputFile], options: Options, send: Send) -> job_pb2.JobSpec:
    """Make the message for a job."""
    spec = job_pb2.JobSpec(inputs=map(send, inputs))
    encode_options(spec, options, OPTIONS.values(), send)
    return spec


def variant_spec(spec: job_pb2.JobSpec, variant: Variant) -> job_pb2.JobSpec:
    """Return a job's message with the options that one of its variants changes. None is a file."""
    own = job_pb2.JobSpec()
    own.CopyFrom(spec)
    if "copies" in variant.changed:
        own.ClearField("max_copies")
    changed = [OPTIONS[name] for name in variant.changed]
    encode_options(own, variant.request.options, changed, lambda _: common_pb2.Input())
    return own


def settings_digest(options: Options) -> str:
    """Return a short digest of the options but their files. A batch's jobs have it as a label."""
    spec = encode_spec([], replace(options, em_map=None), lambda _: common_pb2.Input())
    for message in (spec, spec.table_options):
        for field, _ in message.ListFields():
            if field.message_type is common_pb2.Input.DESCRIPTOR:
                message.ClearField(field.name)  # type: ignore[arg-type]
    databases = spec.database, spec.metagenomic_database
    spec.database = spec.metagenomic_database = ""
    content = spec.SerializeToString(deterministic=True) + repr(databases).encode()
    return hashlib.sha256(content).hexdigest()[:8]


def encode_options(
    message: Message, options: Options, declared: Iterable[Option], send: Send
) -> None:
    """Write some options into a request."""
    for option in declared:
        place = _find(message, option)
        assert place, f"{message.DESCRIPTOR.name} has no field for {option.name}"
        section, field, _ = place
        if section is not message:
            section.SetInParent()
        value = options.for_all_tables(option.name)
        if isinstance(option.kind, kinds.PerTable):
            for file, own in option.kind.split(getattr(options, option.name))[1].items():
                _per_table(message)[file].MergeFrom(
                    crosslinks_pb2.OneTableOptions(**{option.name: own})
                )
        if value == option.default and option.name not in _ALWAYS_SET:
            continue
        if isinstance(option.kind, kinds.Choice):
            setattr(section, field, to_enum(section.DESCRIPTOR.fields_by_name[field], value))
        elif isinstance(option.kind, kinds.PointGroup):
            group, names = option.kind.read(value)
            section.symmetry, section.dihedral = group.order, group.kind is SymmetryKind.DIHEDRAL
            section.symmetric_subunits[:] = names
        elif isinstance(option.kind, kinds.EmMapFile) and (cropped := options.cropped_map()):
            section.em_map.CopyFrom(send(InputFile(cropped.filename, cropped.data)))
        elif option.name == "copies":
            for name, own in value.items():
                section.copies[name] = kinds.Counts.read(own)[0]
            for name, numbers in options.copy_ranges.items():
                section.max_copies[name] = numbers[-1]
        elif isinstance(option.kind, kinds.LinkTables):
            first, *others = map(send, value)
            more = {"more_crosslinks": others} if others else {}
            section.MergeFrom(type(section)(crosslinks=first, **more))
        else:
            section.MergeFrom(type(section)(**{field: _encode(option.kind, value, send)}))


def decode_options(message: Message, store: FileSource | None = None) -> Options:
    """Read and check the options in a JobSpec or an assembly request.

    Args:
        message: The request. An option for which it has no field gets its default.
        store: Fetches the files among the options. Without it they are left out. `geometry` is
            never more than an empty file, since only the folding tier reads it.

    Raises:
        InputError: A value is not allowed. The error has its field's path.
    """
    values: dict[str, Any] = {}
    paths: dict[str, str] = {}
    own = message.DESCRIPTOR.fields_by_name
    sections = {"": message} | {name: getattr(message, name) for name in _SECTIONS if name in own}
    set_fields = {name: {f.name for f, _ in one.ListFields()} for name, one in sections.items()}
    for name, option in OPTIONS.items():
        if not (place := _find(message, option)):
            continue
        section, field, path = place
        paths[field] = path
        is_set = set_fields[path.rpartition(".")[0]]
        if field not in is_set and not isinstance(option.kind, kinds.LinkTables | kinds.PointGroup):
            continue
        with blame(field=path):
            if name == "geometry":
                values[name] = InputFile(section.geometry.filename, b"") if store else None
            elif isinstance(option.kind, kinds.LinkTables):
                values[name] = _load_tables(section, is_set, store) if store else ()
            elif isinstance(option.kind, kinds.PointGroup):
                values[name] = _decode_symmetry(section)
            elif isinstance(option.kind, kinds.Choice):
                number = getattr(section, field)
                values[name] = from_enum(section.DESCRIPTOR.fields_by_name[field], number)
            else:
                values[name] = _decode(option.kind, getattr(section, field), path, store)
    if isinstance(message, job_pb2.JobSpec) and message.max_copies:
        values["copies"] = _decode_copies(message)
    if "table_options" in own:
        values |= _with_single_tables(values, _per_table(message))
    try:
        return Options(**values)
    except InputError as error:
        error.field = paths.get(error.field, error.field)
        raise


def to_request(inputs: list[InputFile], options: Options) -> Request:
    """Gather what a plan is made from. With ranges of copies, that is the largest complex."""
    copies = {name: kinds.Counts.read(value)[-1] for name, value in options.copies.items()}
    symmetry = SymmetryOption() if options.copy_ranges else kinds.PointGroup.read(options.symmetry)
    options = replace(options, em_map=options.cropped_map())  # A whole one is not kept.
    return options.fill(
        Request,
        inputs=inputs,
        copies=copies,
        table=options.fill(TableOptions),
        symmetry=symmetry,
        options=options,
    )


def _find(message: Message, option: Option) -> tuple[Any, str, str] | None:
    """Return the message that has an option's field, the field's name, and its path."""
    field, own = option.proto or option.name, message.DESCRIPTOR.fields_by_name
    if field in own:
        return message, field, field
    for name in _SECTIONS:
        if name in own and field in getattr(message, name).DESCRIPTOR.fields_by_name:
            return getattr(message, name), field, f"{name}.{field}"
    return None


def _per_table(message: Any) -> Mapping[str, crosslinks_pb2.OneTableOptions]:
    found: Mapping[str, crosslinks_pb2.OneTableOptions] = message.table_options.per_table
    return found


def _with_single_tables(
    values: Mapping[str, Any], per_table: Mapping[str, crosslinks_pb2.OneTableOptions]
) -> dict[str, Any]:
    """Join the values for single tables to those for all, for the options that have any."""
    own: dict[str, dict[str, Any]] = defaultdict(dict)
    for file, message in per_table.items():
        for field, value in message.ListFields():
            own[field.name][file] = value
    return {
        name: option.kind.join(values.get(name), own[name])
        for name, option in OPTIONS.items()
        if name in own and isinstance(option.kind, kinds.PerTable)
    }


def _encode(kind: kinds.Kind, value: Any, send: Send) -> Any:
    match kind:
        case kinds.Repeated():
            return [_encode(kind.item, item, send) for item in value]
        case kinds.File():
            return send(value)
        case kinds.ResiduePair():
            return crosslinks_pb2.Contact(first=value[0], second=value[1])
        case kinds.NameOrPath():
            return kinds.Text().check(value)
    return value


def _decode(kind: kinds.Kind, value: Any, path: str, store: FileSource | None) -> Any:
    match kind:
        case kinds.Repeated(item=kinds.File()) | kinds.File() if store is None:
            return None
        case kinds.Repeated():
            if kind.limit:  # Before any file is fetched.
                require_at_most(len(value), kind.limit, path)
            return [_decode(kind.item, one, f"{path}[{k}]", store) for k, one in enumerate(value)]
        case kinds.File() if store is not None:
            return store.read(value, path)
        case kinds.ResiduePair():
            return value.first, value.second
        case kinds.ByName() | kinds.ColumnsPerTable():
            return dict(value)
    return value


def _decode_copies(spec: job_pb2.JobSpec) -> dict[str, int | str]:
    if lacking := spec.max_copies.keys() - spec.copies.keys():
        raise InputError(f"{min(lacking)!r} needs its least number in copies", field="max_copies")
    ranges = {name: f"{spec.copies[name]}-{most}" for name, most in spec.max_copies.items()}
    return {**spec.copies, **ranges}


def _decode_symmetry(message: assembly_pb2.AssemblyOptions) -> str:
    if not message.symmetry and (message.dihedral or message.symmetric_subunits):
        raise InputError("dihedral and symmetric_subunits need the symmetry's order")
    kind = SymmetryKind.DIHEDRAL if message.dihedral else SymmetryKind.CYCLIC
    group = Symmetry(kind=kind, order=message.symmetry or 1)
    return str(SymmetryOption(group, tuple(message.symmetric_subunits)))


def _load_tables(message: Any, is_set: Collection[str], store: FileSource) -> tuple[InputFile, ...]:
    """The first table is in `crosslinks`, and any others are in `more_crosslinks`."""
    more: Sequence[common_pb2.Input] = getattr(message, "more_crosslinks", ())
    require_at_most(1 + len(more), MAX_TABLES, "crosslink tables", field="more_crosslinks")
    first = [store.read(message.crosslinks, "crosslinks")] if "crosslinks" in is_set else []
    return *first, *(store.read(one, f"more_crosslinks[{k}]") for k, one in enumerate(more))
