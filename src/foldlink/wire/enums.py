"""Between the words that users write, such as "built-in", and the API's enum values."""

from typing import Any

from google.protobuf.descriptor import EnumDescriptor

from foldlink.core.errors import InputError


def to_enum(kind: Any, word: str) -> Any:
    """Return the value for a word. `kind` is an enum, or the descriptor of a field of one."""
    enum = _descriptor(kind)
    words, field = _words(enum), enum.name.lower()
    if word not in words:
        raise InputError(f"{field} {word!r} is not one of {', '.join(words)}", field=field)
    return words[word]


def from_enum(kind: Any, value: int) -> str:
    """Return the word for a value. `kind` is as in `to_enum`."""
    enum = _descriptor(kind)
    for word, known in _words(enum).items():
        if value == known:
            return word
    raise InputError(f"{enum.name.lower()} {value} is unknown", field=enum.name.lower())


def _descriptor(kind: Any) -> EnumDescriptor:
    enum: EnumDescriptor = getattr(kind, "enum_type", None) or kind.DESCRIPTOR
    return enum


def _words(enum: EnumDescriptor) -> dict[str, int]:
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {
        value.name.removeprefix(prefix).lower().replace("_", "-"): value.number
        for value in enum.values
        if value.number
    }
