"""Write what follows from the option declarations and the docstrings.

That is the option keywords of the Python signatures, and the generated parts of the manual.
"""

import argparse
import re
import sys
from pathlib import Path

from foldlink.options import kinds
from foldlink.options.declarations import OPTIONS, Option, options_of
from foldlink.options.reference import default_in_words, describe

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
        rows.append(
            [
                f"`{usage}`{', repeated' * option.kind.repeats}{variable}" * bool(option.flag),
                f"`{option.name}`",
                describe(option),
                option.kind.allowed,
                default_in_words(option),
                ", ".join(sorted(option.commands)),
            ]
        )
    return "\n" + table(["Command line", "Python", "Meaning", "Values", "Default", "Also in"], rows)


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

    for path in sorted(ROOT.glob("src/foldlink/client/*.py")):
        update(path, with_keywords(path.read_text(encoding="utf-8")))
    update_page("docs/options.md", option_table())
    if check and stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `make reference`.")


if __name__ == "__main__":
    main()
