"""Between the words that users write, such as "built-in", and the API's enum values."""

from typing import Any

from foldlink.core.errors import InputError


def to_enum(kind: Any, word: str) -> Any:
    words = _words(kind)
    if word not in words:
        field = kind.DESCRIPTOR.name.lower()
        raise InputError(f"{field} {word!r} is not one of {', '.join(words)}", field=field)
    return words[word]


def from_enum(kind: Any, value: int) -> str:
    for word, known in _words(kind).items():
        if value == known:
            return word
    field = kind.DESCRIPTOR.name.lower()
    raise InputError(f"{field} {value} is unknown", field=field)


def _words(kind: Any) -> dict[str, int]:
    prefix = kind.Name(0).removesuffix("UNSPECIFIED")
    return {
        name.removeprefix(prefix).lower().replace("_", "-"): value
        for name, value in kind.items()
        if value
    }
