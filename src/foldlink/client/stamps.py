"""The stamp by which a batch knows what made a result, and how that differs from what it asks."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from foldlink.client import transfer
from foldlink.core.errors import InputError
from foldlink.formats.files import InputFile
from foldlink.options.declarations import OPTIONS, Options
from foldlink.options.kinds import Choice
from foldlink.v1 import job_pb2
from foldlink.wire.specs import Send

Encoder = Callable[[Options, Send], job_pb2.JobSpec]  # Makes an entry's spec, with its inputs.


@dataclass(frozen=True)
class Stamp:
    """What makes an entry's result.

    Its text has three lines: the digest of the spec, that of `sources`, and the options as JSON.
    A stored stamp may lack the later ones.

    Attributes:
        digest: From `spec_digest`.
        options: Those that can change the result.
        sources: The private servers' weights and databases, which a spec does not identify.
    """

    digest: str
    options: Options
    sources: list[str]

    @property
    def text(self) -> str:
        """What is stored in the result's folder."""
        sources = hashlib.sha256(repr(self.sources).encode()).hexdigest()
        return "\n".join([self.digest, sources, json.dumps(_in_words(self.options))])


def spec_digest(encode: Encoder, options: Options) -> str:
    """Return the digest of an entry's files and options."""
    # A map counts as the user's file, so that a finished entry's is not cropped again.
    spec = encode(options.with_values({"em_map": None}), transfer.by_name)
    em_map = f"{options.em_map.filename} {options.em_map.digest}" if options.em_map else ""
    return hashlib.sha256(spec.SerializeToString(deterministic=True) + em_map.encode()).hexdigest()


def difference(stored: str, stamp: Stamp, encode: Encoder) -> str:
    """Say what a stored stamp's result was made with, or return "" if that is what `stamp` asks."""
    digest, sources, words = [*stored.splitlines(), "", "", ""][:3]
    if digest == stamp.digest:
        is_same = sources in ("", stamp.text.splitlines()[1])
        return "" if is_same else "other --weights or another database"
    now, then = _in_words(stamp.options), None
    with suppress(ValueError, TypeError):
        then = dict(json.loads(words))
    if then is None:
        fitting = (one for one in _neighbours(stamp.options) if spec_digest(encode, one) == digest)
        if (then := next(map(_in_words, fitting), None)) is None:
            return "other files or options"
    changed = [
        f"{label} {then[label]} (now {value})"
        for label, value in now.items()
        if then.get(label, value) != value
    ]
    return " and ".join(changed) or "other input files"


def _neighbours(options: Options) -> Iterator[Options]:
    """Yield the options with one of them at its default or at another choice, to try a digest."""
    for name, option in OPTIONS.items():
        choices = option.kind.choices if isinstance(option.kind, Choice) else [option.default]
        for value in choices:
            if value != getattr(options, name):
                with suppress(InputError):  # It does not go with the others.
                    yield options.with_values({name: value})


def _in_words(options: Options) -> dict[str, str]:
    return {option.label: _shown(getattr(options, name)) for name, option in OPTIONS.items()}


def _shown(value: Any) -> str:
    match value:
        case InputFile():
            return f"{value.filename} [SHA-256 {value.digest[:8]}]"
        case Mapping():
            return _shown(tuple(f"{name}={item}" for name, item in value.items()))
        case tuple():
            return " ".join(map(_shown, value)) or "unset"
        case bool():
            return "set" if value else "unset"
    return "unset" if value in (None, "") else str(value)
