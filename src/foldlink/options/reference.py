"""The options' help, as `--help`, docstrings and the manual show it."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from foldlink.options.declarations import OPTIONS, Option

Function = TypeVar("Function", bound=Callable[..., Any])

_LINKS_FROM_PYTHON = "A path or a pandas frame, a list of those, or a list of rows."


def default_in_words(option: Option) -> str:
    """Return an option's default for a reader, or nothing if that is just to do without."""
    if option.shown_default or not option.default:
        return option.shown_default or ("0" if type(option.default) is int else "")
    return f"{option.default:g}" if isinstance(option.default, float) else str(option.default)


def describe(option: Option) -> str:
    """Return an option's help, with what it needs."""
    if not option.needs:
        return option.help
    other, value = option.needs
    return f"{option.help} Only for the {other} {value}."


def documents_options(function: Function) -> Function:
    """Add the help of each option that a function takes to its docstring, for `help()`."""
    lines = []
    for name in filter(OPTIONS.__contains__, list(inspect.signature(function).parameters)):
        if f" {name}: " not in (function.__doc__ or ""):  # Or it is an argument of its own.
            extra = f" {_LINKS_FROM_PYTHON}" * (name == "crosslinks")
            text = f"{name}: {describe(OPTIONS[name])}{extra}"
            lines += textwrap.wrap(text, 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keyword Args:", *lines])
    return function
