"""Write what follows from the option declarations and the docstrings.

That is the option keywords of the Python signatures, and the generated parts of the manual.
"""

import argparse
import dataclasses
import inspect
import re
import sys
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import foldlink
from foldlink.options import kinds
from foldlink.options.declarations import OPTIONS, Option, options_of
from foldlink.options.reference import default_in_words, describe
from foldlink.results.records import ResultFile, StageProgress

ROOT = Path(__file__).resolve().parents[1]
# A marker in a signature, and the keywords between it and the signature's end.
KEYWORDS = re.compile(r"^( +)(# The options of `(\w+)`, written by .*\n)(?:\1.*\n)*", re.MULTILINE)
GENERATED = re.compile(r"(?s)(<!-- Written by `make reference` from here on\. -->\n).*")


def keyword(option: Option) -> str:
    if isinstance(option.kind, kinds.Flag):
        return f"{option.name}: bool = False,"
    if option.default in (None, "", (), {}):
        return f"{option.name}: {option.kind.annotation} | None = None,"
    default = f'"{option.default}"' if isinstance(option.default, str) else option.default
    return f"{option.name}: {option.kind.annotation} = {default},"


def with_keywords(source: str) -> str:
    def write(found: re.Match[str]) -> str:
        indent, marker, command = found.groups()
        return indent + marker + "".join(f"{indent}{keyword(o)}\n" for o in options_of(command))

    return KEYWORDS.sub(write, source)


def table(header: list[str], rows: list[list[str]]) -> str:
    cells = [header, ["---"] * len(header), *rows]
    return "".join(
        f"| {' | '.join(c.replace('|', chr(92) + '|') for c in row)} |\n" for row in cells
    )


def option_table() -> str:
    rows = []
    for option in OPTIONS.values():
        usage = " ".join(filter(None, [option.flag, option.metavar]))
        variable = f", `FOLDLINK_{option.name.upper()}`" * option.variable
        command_line = f"`{usage}`{', repeated' * option.kind.repeats}{variable}<br>"
        facts = {
            "Values": option.kind.allowed,
            "Default": default_in_words(option),
            "Also in": ", ".join(sorted(option.commands)),
        }
        rows.append(
            [
                f"{command_line * bool(option.flag)}Python: `{option.name}`",
                " ".join([describe(option), *(f"*{k}:* {v}." for k, v in facts.items() if v)]),
            ]
        )
    return "\n" + table(["Option", "Meaning"], rows)


def signature(function: Callable[..., Any]) -> str:
    """Write a function's own parameters, and stand for its options by an ellipsis."""
    marker = KEYWORDS.search(inspect.getsource(function)) if inspect.isfunction(function) else None
    options = {option.name for option in options_of(marker[3])} if marker else set()
    parts = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        if name != "self" and name not in options:
            parts.append(str(parameter.replace(annotation=parameter.empty)))
    return f"({', '.join([*parts, *['...'] * bool(options)])})"


def markdown(documented: Any) -> str:
    """Turn a Google-style docstring into paragraphs and lists."""
    text, *sections = re.split(r"\n\n([A-Z][\w ]+):\n", inspect.getdoc(documented) or "")
    blocks = [text]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=    \S)", body)]
        pairs = [entry.partition(": ") for entry in entries]
        if title == "Returns":
            blocks.append(f"**Returns** {' '.join(entries)}")
        elif title not in ("Keyword Args", "Raises"):  # The page says these once, at its top.
            blocks.append("\n".join(f"- `{name}`: {meaning}" for name, _, meaning in pairs))
    return "\n\n".join(blocks) + "\n"


def members(kind: type, prefix: str) -> Iterator[str]:
    """Document a class's public methods and properties, those of its base classes last."""
    for base in kind.__mro__[:-1]:
        for name, member in vars(base).items():
            if not name.startswith("_") and (
                inspect.isfunction(member) or isinstance(member, property)
            ):
                call = signature(member) if inspect.isfunction(member) else ""
                yield f"### `{prefix}.{name}{call}`\n\n{markdown(member)}"


def parts_of(annotation: Any, seen: set[type]) -> Iterator[type]:
    """Yield the dataclasses in a type, and those in their fields."""
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        if annotation not in seen:
            seen.add(annotation)
            yield annotation
            for hint in typing.get_type_hints(annotation).values():
                yield from parts_of(hint, seen)
    else:
        for argument in typing.get_args(annotation):
            yield from parts_of(argument, seen)


def python_reference() -> str:
    # The package imports its client only now, after the signatures have been written.
    exported = {name: getattr(foldlink, name) for name in foldlink.__all__}
    blocks = ["## Functions\n"]
    for name, function in exported.items():
        if inspect.isfunction(function):
            blocks.append(f"### `foldlink.{name}{signature(function)}`\n\n{markdown(function)}")
    seen: set[type] = {StageProgress, ResultFile}  # Only a server's caller meets these.
    for kind in (foldlink.Result, foldlink.Check, foldlink.Score, foldlink.Screen):
        _, *parts = parts_of(kind, seen)
        blocks += [f"## `foldlink.{kind.__name__}`\n\n{markdown(kind)}"]
        blocks += map(markdown, kind.__mro__[1:-1])  # The attributes that it inherits.
        blocks += members(kind, kind.__name__.lower())
        blocks += [f"### `{part.__name__}`\n\n{markdown(part)}" for part in parts]
    client = foldlink.Client
    blocks += [f"## `foldlink.Client{signature(client)}`\n\n{markdown(client)}"]
    return "\n".join(["", *blocks, *members(client, "client")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    check, stale = parser.parse_args().check, []

    def update(path: Path, text: str) -> None:
        if text != path.read_text(encoding="utf-8"):
            stale.append(str(path.relative_to(ROOT)))
            if not check:
                path.write_text(text, encoding="utf-8")

    def update_page(name: str, text: str) -> None:
        page = (ROOT / name).read_text(encoding="utf-8")
        update(ROOT / name, GENERATED.sub(lambda found: found[1] + text, page))

    for path in [*sorted(ROOT.glob("src/foldlink/client/*.py")), ROOT / "src/foldlink/scoring.py"]:
        update(path, with_keywords(path.read_text(encoding="utf-8")))
    update_page("docs/options.md", option_table())
    update_page("docs/python-reference.md", python_reference())
    if check and stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `make reference`.")


if __name__ == "__main__":
    main()
