"""Dataclasses to and from JSON, field by field. A field that is None is left out."""

import functools
from typing import Any, TypeVar

from pydantic import TypeAdapter

Record = TypeVar("Record")


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(record: object, *, exclude: set[str] | None = None) -> bytes:
    """Write a dataclass as indented UTF-8 JSON, without the fields named in `exclude`."""
    kind: Any = type(record)
    return _adapter(kind).dump_json(record, indent=2, exclude=exclude, exclude_none=True)


def from_json(text: bytes | str, kind: type[Record]) -> Record:
    """Read a dataclass from JSON. Keys that it has no field for are ignored.

    Raises:
        pydantic.ValidationError: The text is not JSON, or does not fit the fields.
    """
    key: Any = kind
    record: Record = _adapter(key).validate_json(text)
    return record
