"""Compiled kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function once per machine. It runs without the GIL, so threads use every core."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: _Function) -> _Function:
    """A kernel that may add floats in any order, so that its sums vectorise."""
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=True)(function))
