"""`modes` with a judge. The mock finds two outputs the same if their last characters are."""

import itertools
import re

import pytest

import manyref
from tests.chat_server import chat_server


def endings(request):
    prompt = request["messages"][0]["content"]
    return [text[-1] for _, text in re.findall(r"(?s)<(\w+-response-\w+)>\n(.*?)\n</\1>", prompt)]


def by_ending(request):
    one, other = endings(request)
    return "Hmm." if "?" in (one, other) else f"Verdict: {'yes' if one == other else 'no'}"


def is_sensible(output):
    return float("junk" not in output)


@pytest.fixture
def mock(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYREF_CACHE", str(tmp_path))
    monkeypatch.setenv("MANYREF_CACHE_MB", "10")
    with chat_server(by_ending) as server:
        screen = f"quality=custom:function={__name__}:is_sensible"
        server.modes = f"modes:model=m,url={server.url},{screen}"
        yield server


def modes(metric, outputs, **settings):
    return manyref.score(outputs, None, ["Pick."] * len(outputs), [metric], **settings)[metric]


def test_greedy_classes_cost_few_calls_and_are_cached(mock, caplog):
    outputs = ["it is 2", "take 1", "junk 3", "it is 1", "", "is it 1", "take 1"]
    found = modes(mock.modes, [outputs, ["alone 1"], ["junk"]])
    assert found.per_output == [[0, 1, None, 1, None, 1, 1], [0], [None]]
    assert found.per_example == [2, 1, 0]
    assert len(mock.requests) == 3 and "up to 10 calls" in caplog.text
    assert modes(mock.modes, [outputs[::-1]]).value == 2 and len(mock.requests) == 3


def test_the_order_does_not_matter_even_if_sameness_is_not_transitive(mock):
    mock.answer = lambda request: "yes" if "2" in endings(request) else "no"
    orders = [list(order) for order in itertools.permutations(["a 1", "b 2", "c 3"])]
    assert len(set(modes(mock.modes, orders, cache=False).per_example)) == 1


def test_a_failed_verdict_leaves_no_count_and_no_leader(mock):
    rows = [
        {"id": n, "system": system, "source": "Pick.", "references": ["r 1", "s 2"], "outputs": own}
        for n in range(20)
        for system, own in (("a", ["a 1", f"b {n % 2 or '?'}"]), ("b", ["a 1", "b 2"]))
    ]
    comparison = manyref.compare(rows, mock.modes)
    found = comparison["a"][mock.modes]
    assert found.per_example[:2] == [None, 1] and found.per_output[0] == [None, None]
    assert not comparison["b"][mock.modes].leads and "The judge failed" in str(comparison)
    assert comparison.references[mock.modes].value is None and len(mock.requests) == 3


def test_a_huge_set_is_refused_before_any_call(mock):
    with pytest.raises(ValueError, match="at most 100"):
        modes(mock.modes, [list(map(str, range(101)))])
    assert not mock.requests


def test_a_local_judge(models):
    metric = f"modes:model={models('t5')},quality=custom:function={__name__}:is_sensible"
    labels = modes(metric, [["A pear.", "A plum. " * 400, "A pear.", "junk"]]).per_output[0]
    assert labels in ([0, 0, 0, None], [0, 1, 0, None])


def test_the_options_are_listed(cli):
    assert "url" in cli("metrics", "modes").out
