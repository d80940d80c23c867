"""Digests of the code of a user's benchmark. They count as its scores' version, so that edited code is scored again."""

import inspect
import linecache
from collections import deque
from collections.abc import Iterable
from types import CodeType, FunctionType

import numpy as np
import pandas as pd

from pedb_lib.support.files import digest

NOTEBOOK_MODULE = "__main__"  # all of a notebook's cells run in this module, and share its globals


def functions_of(cls: type) -> list[FunctionType]:
    """Return the methods that a class itself defines, and then its properties' functions."""
    members = list(vars(cls).values())
    members += [member.fget for member in members if isinstance(member, property)]
    return [member for member in members if inspect.isfunction(member)]


def constants_digest(cls: type, inherited: str) -> str:
    """Return a digest for a subclass that has no function, and so only changes its parent's constants."""
    constants = {name: _spelling(value) for name, value in vars(cls).items() if not name.startswith("_")}
    return digest([inherited, constants])


def _spelling(value: object) -> str | None:
    """Return a text that changes when a constant does. It is None for anything else, such as a module."""
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if isinstance(value, np.ndarray):
        return repr(value.tolist())
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    return repr(value) if isinstance(value, str | int | float | list | tuple | dict) else None


def source_digest(function: FunctionType, inherited: str | None) -> str:
    """Return a digest of the whole file or notebook cell that defines a method.

    `inherited` is the digest of the parent class, if that is a user's too.
    """
    code = function.__code__
    linecache.checkcache(code.co_filename)  # the file may have been edited since it was last read
    lines = linecache.getlines(code.co_filename)
    if lines:
        return digest([inherited, lines])
    # Code that was run from a string has no source to read.
    return digest([inherited, repr((code.co_code, code.co_consts))])


def notebook_globals(functions: Iterable[FunctionType]) -> dict[str, str | list[str]]:
    """Return, by name, what these functions read from a notebook's globals, directly or through its helpers.

    Other cells can define those, so the digest of the benchmark's own cell does not cover them. A constant is given as
    its `_spelling`, and a helper function as the lines of its cell.
    """
    found: dict[str, str | list[str]] = {}
    waiting = deque(functions)
    while waiting:
        function = waiting.popleft()
        if function.__module__ != NOTEBOOK_MODULE:
            continue
        used = _names_in(function.__code__)
        for name, value in function.__globals__.items():
            if name not in used or name in found:
                continue
            if inspect.isfunction(value) and value.__module__ == NOTEBOOK_MODULE:
                found[name] = linecache.getlines(value.__code__.co_filename)
                waiting.append(value)
            elif spelling := _spelling(value):
                found[name] = spelling
    return found


def _names_in(code: CodeType) -> set[str]:
    """Return the global and attribute names in compiled code, and in the functions and comprehensions inside it."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names
