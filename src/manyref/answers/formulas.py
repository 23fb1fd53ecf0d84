"""Comparing formulas with math-verify, which runs in a process of its own.

Its timeouts need the main thread's signals, and cannot stop one long multiplication such as
9^9^9^9. A process can always be ended, serves any thread, and keeps SymPy's import out of runs
that meet no formula.
"""

import atexit
import cmath
import functools
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from manyref.runtime import progress

FUNCTIONS = r"(?<![a-zA-Z\\])(?:sqrt|pi|(?:arc)?(?:sin|cos|tan)|cot|sec|csc|log|ln|exp)(?![a-zA-Z])"

_SECONDS = 3  # of processor time for one request, so that a busy machine gives the same scores
_CLEARLY_APART = 1e-4  # values that differ by this share of the larger need no algebra
_SYMBOLS = {"×": r"\times ", "·": r"\cdot ", "÷": "/", "π": r"\pi ", "∞": r"\infty ", "°": ""}
_SYMBOLS |= {"≤": r"\le ", "≥": r"\ge ", "±": r"\pm ", "∪": r"\cup ", "√": "sqrt", "$": ""}
_ROOT = re.compile(r"(?<!\\)sqrt ?(?:\(((?:[^()]|\([^()]*\))*)\)|(\d+|[a-z]))")


def equal(reference: str, answer: str) -> bool:
    """Whether two formulas have the same value. A formula that takes too long equals no other."""
    reference, answer = _as_latex(reference), _as_latex(answer)
    samples = [_ask("sample", reference), _ask("sample", answer)]
    if None in samples:
        return False
    if all(samples):  # most pairs differ, and a number shows that far sooner than algebra
        first, second = (complex(*sample) for sample in samples)
        if not cmath.isclose(first, second, rel_tol=_CLEARLY_APART, abs_tol=1e-60):
            return False
    return bool(_ask("verify", reference, answer))


def _as_latex(formula: str) -> str:
    formula = formula.translate(str.maketrans(_SYMBOLS)).replace("**", "^")
    formula = _ROOT.sub(lambda root: rf"\sqrt{{{root[1] or root[2]}}}", formula)
    return re.sub(FUNCTIONS, r"\\\g<0> ", formula)


class _Worker:
    """The process of formula_worker.py. It starts when first asked, and again after a timeout."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start with no process. A forked child must do this, as the pipes and lock are its parent's."""
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def ask(self, request: tuple[str, ...]) -> Any:
        """The worker's reply, or None if it ran out of time or memory."""
        with self._lock:
            try:
                if self._process is None or self._process.poll() is not None:
                    self._start()
                reply = self._exchange(request)
            except BaseException:  # after Ctrl-C, a late reply must not answer the next request
                self.stop()
                raise
            if reply:
                return json.loads(reply)
            self.stop()
        progress.log.warning(
            "The formula %.60r took over %d s to work out, so it equals only the same text.",
            request[-1],
            _SECONDS,
        )
        return None

    def stop(self) -> None:
        """End the process, if there is one."""
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()

    def _start(self) -> None:
        self.stop()
        script = Path(__file__).with_name("formula_worker.py")
        self._process = subprocess.Popen(
            [sys.executable, "-P", script, str(_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            text=True,
        )
        if not self._exchange(("sample", "1")):
            raise OSError('math-verify did not start. To see why: python -c "import math_verify"')

    def _exchange(self, request: tuple[str, ...]) -> str:
        assert self._process and self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._process.stdout.readline()


_worker = _Worker()
atexit.register(_worker.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_worker.forget)


@functools.lru_cache(maxsize=1 << 16)
def _ask(*request: str) -> Any:
    return _worker.ask(request)
