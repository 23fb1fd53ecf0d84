from concurrent.futures import ThreadPoolExecutor

import pytest

from manyref.answers import formulas
from manyref.answers.question import Question

pytestmark = pytest.mark.slow


def test_threads_share_the_worker():
    def check(n):
        return formulas.equal(rf"\sqrt{{{4 * n}}}", rf"2\sqrt{{{n + n % 2}}}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(check, range(2, 10))) == [True, False] * 4


def test_an_endless_formula_is_wrong_and_the_next_is_still_compared(monkeypatch, caplog):
    monkeypatch.setattr(formulas, "_SECONDS", 1)
    monkeypatch.setattr(formulas, "_worker", worker := formulas._Worker())
    monkeypatch.setattr("manyref.runtime.progress.log.propagate", True)
    question = Question([r"\sqrt{50}"], "", None)
    assert not question.judge(r"\boxed{9^{9^{9^{9}}}}").correct
    assert "took over 1 s" in caplog.text
    assert question.judge(r"\boxed{5\sqrt{2}}").correct
    worker.stop()


def test_python_in_an_output_is_not_run(tmp_path):
    code = f"open('{tmp_path / 'ran'}','w')"
    for formula in (code, rf"\text{{{code}}}", rf"\variable{{{code}}}", "len([1,2])"):
        assert not formulas.equal("2", formula)
    assert not (tmp_path / "ran").exists()


def test_words_and_numbers_start_no_process(monkeypatch):
    monkeypatch.setattr(formulas, "_ask", None)
    for reference in ("18", "1/2", "Paris", "B", "1, 2"):
        for output in ("So it is $18.", r"\boxed{\frac{1}{4}}", "Lyon", "17 or 19", "9 * 2 = 18"):
            Question([reference], "", None).judge(output)
