"""Digests of the code of a user's benchmark. They go into its scores' keys, so that edited code is scored again."""

import inspect
import linecache
from collections import deque
from collections.abc import Iterable
from types import CodeType, FunctionType

from pedb_lib.support.files import digest

NOTEBOOK_MODULE = "__main__"  # all of a notebook's cells run in this module, and share its globals


def functions_of(cls: type) -> list[FunctionType]:
    """Return the plain methods that a class itself defines, without its properties and without what it inherits."""
    return [member for member in vars(cls).values() if inspect.isfunction(member)]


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
    its `repr`, and a helper function as the lines of its cell. Anything else, such as a module, is left out.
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
            elif isinstance(value, str | int | float | list | tuple | dict):
                found[name] = repr(value)
    return found


def _names_in(code: CodeType) -> set[str]:
    """Return the global and attribute names in compiled code, and in the functions and comprehensions inside it."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names
