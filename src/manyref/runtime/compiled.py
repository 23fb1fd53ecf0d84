"""Kernels: functions that numba compiles to machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function, and cache the result. It runs without the GIL, so threads can use every core."""
    return _compiled(function, error_model="numpy")


def summing_kernel(function: _Function) -> _Function:
    """Compile a function as `kernel` does, but let it add floats in any order, so that sums vectorise."""
    return _compiled(function, fastmath=True)


def _compiled(function: _Function, **options: Any) -> _Function:
    options |= {"nogil": True, "no_cfunc_wrapper": True}  # the second shortens compiling
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba can write neither beside the source nor in a home folder
        return cast(_Function, numba.njit(**options)(function))
