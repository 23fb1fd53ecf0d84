"""The process that runs math-verify for formulas.py: a line of JSON in, and a line of JSON out.

It ends itself when a request takes too long, and when its input closes.
"""

import cmath
import faulthandler
import functools
import json
import re
import signal
import sys
import zlib
from typing import Any

import math_verify
import sympy
from sympy.parsing import sympy_parser

_MEMORY = 2 << 30  # bytes
_LITERAL = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?|\w+")


@functools.lru_cache(maxsize=1 << 12)
def parsed(formula: str) -> Any:
    """A formula as SymPy holds it, or None. Only LaTeX's grammar is used, and never Python's."""
    found = math_verify.parse(
        rf"\boxed{{{formula}}}",
        [math_verify.LatexExtractionConfig(boxed_match_priority=0)],
        fallback_mode="no_fallback",
        extraction_mode="first_match",
        parsing_timeout=None,
    )
    return found[0] if found else None


def sample(formula: str) -> list[float] | None:
    """An expression's value at a fixed point, as its real and imaginary parts.

    The list is empty where there is no such value, as for a set. None means unreadable.
    """
    expression = parsed(formula)
    if expression is None:
        return None
    try:
        point = {name: _value_for(str(name)) for name in expression.free_symbols}
        value = complex(expression.doit().evalf(subs=point, chop=1e-70))
    except Exception:  # SymPy has no one error for "this is not a number"
        return []
    return [value.real, value.imag] if cmath.isfinite(value) else []


def verify(reference: str, answer: str) -> bool:
    """math-verify's verdict. An inequality and its interval are equal, whichever is the reference."""
    return bool(
        math_verify.verify(
            parsed(reference), parsed(answer), timeout_seconds=None, allow_set_relation_comp=True
        )
    )


def _value_for(variable: str) -> Any:
    return 1 + sympy.Rational(zlib.crc32(variable.lower().encode()), 1 << 32)


def _forbid_code() -> None:
    """SymPy hands any string that reaches it to `eval`. Let only a number or a name through."""
    translate = sympy_parser.stringify_expr

    def literals_only(text: str, *others: Any) -> Any:
        if not _LITERAL.fullmatch(text):
            raise ValueError("only a number or a name may be evaluated")
        return translate(text, *others)

    sympy_parser.stringify_expr = literals_only


def _end_after(seconds: int) -> None:
    """Set a timer that ends the process, even in the middle of a call to C. 0 cancels the timer."""
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds or 10**6, exit=True)
    else:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)


def serve(seconds: int) -> None:
    """Answer requests until there are no more."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    _forbid_code()
    replies, sys.stdout = sys.stdout, sys.stderr  # what a library prints is no reply
    for line in sys.stdin:
        task, *formulas = json.loads(line)
        _end_after(seconds)
        reply = sample(*formulas) if task == "sample" else verify(*formulas)
        _end_after(0)
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
