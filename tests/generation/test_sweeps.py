"""Sweeps, servers that misbehave, and resuming."""

import itertools
import json
import time
from pathlib import Path

import pytest

import manyref
from manyref.generation import journal
from tests.chat_server import Raw, chat_server, completion

PROMPTS = ["Name a pet.", "Name a fruit.", "Name a town."]


def rows(name="out.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def counting(most=None):
    """A server's answers: each is new, and a request gets at most `most`."""
    numbers = itertools.count()

    def answer(request):
        prompt = request["messages"][-1]["content"]
        return completion(
            *(f"{prompt} {next(numbers)}" for _ in range(most or request.get("n", 1)))
        )

    return answer


@pytest.fixture
def ask(cli, write):
    write("prompts.txt", "\n".join(PROMPTS))

    def ask(mock, *extra, status=0):
        arguments = ["m", "prompts.txt", "--url", mock.url, "-o", "out.jsonl", *extra]
        return cli("generate", *arguments, status=status)

    return ask


def test_a_sweep_is_one_file_with_a_system_per_combination(ask, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    sweep = ["--temperature", 0, "--temperature", 0.7, "--top-p", 0.5, "--top-p", 1]
    with chat_server(counting()) as mock:
        printed = ask(mock, "-k", 2, "--system-prompt", "Be brief.", *sweep)
    combinations = list(itertools.product([0, 0.7], [0.5, 1]))
    assert [(r["temperature"], r["top_p"]) for r in mock.requests[::3]] == combinations
    assert [(r["temperature"], r["top_p"]) for r in rows()[::3]] == combinations
    assert {r["messages"][0]["content"] for r in mock.requests} == {"Be brief."}
    assert all(o.startswith(r["source"]) for r in rows() for o in r["outputs"])
    assert mock.keys == {"Bearer sk-secret"}
    assert "secret" not in printed.out + printed.err + Path("out.jsonl").read_text()
    systems = json.loads(cli("score", "out.jsonl", "-m", "distinct-1", "--json").out)["systems"]
    assert {(s["name"], s["examples"], s["outputs"]) for s in systems} == {
        (f"out temperature={t} top_p={p}", 3, 2) for t, p in combinations
    }


@pytest.mark.parametrize("seed", [None, 1])
def test_a_server_that_ignores_n_is_asked_again_with_another_seed(seed):
    with chat_server(counting(most=2)) as mock:
        written = manyref.generate("m", PROMPTS, 5, url=mock.url, seed=seed)
    assert [len(set(example.outputs)) for example in written] == [5] * 3
    assert len({request.get("seed") for request in mock.requests}) == (9 if seed else 1)
    assert not any("temperature" in request or "top_p" in request for request in mock.requests)


@pytest.mark.slow
def test_rate_limits_timeouts_and_abandoned_replies_are_retried():
    faults = [Raw(429), None, completion("half", finish_reason="abort"), Raw(503)]

    def answer(request):
        if faults and (fault := faults.pop(0)):
            return fault
        time.sleep(1 if len(faults) == 2 else 0)
        return "whole"

    with chat_server(answer) as mock:
        (written,) = manyref.generate("m", PROMPTS[:1], 2, url=mock.url, timeout=0.5)
    assert written.outputs == ("whole", "whole")


def test_an_answer_that_is_cut_short_is_marked(ask):
    with chat_server(lambda request: completion("It was", finish_reason="length")) as mock:
        assert "Cut short: 6 of 6 outputs" in ask(mock, "-k", 2).err
    assert rows()[0]["cut_short"] == [True, True]


def test_a_stopped_run_resumes_without_asking_twice(ask, write):
    write("out.jsonl", "earlier\n")
    answer, allowed = counting(most=1), iter(range(4))
    with chat_server(
        lambda r: Raw(400, "no") if next(allowed, None) is None else answer(r)
    ) as mock:
        assert "prompts.txt" in ask(mock, "--concurrency", 1, status=2).err
    assert Path("out.jsonl").read_text() == "earlier\n"
    with Path("out.jsonl.partial").open("a") as file:
        file.write('\n["a line that was never fini')
    with chat_server(answer) as mock:
        assert "Resuming: 4 of 9 outputs" in ask(mock).err
    assert len(mock.requests) == 5
    assert sorted(int(o.split()[-1]) for r in rows() for o in r["outputs"]) == list(range(9))
    assert not Path("out.jsonl.partial").exists()


def test_other_settings_neither_use_nor_lose_the_saved_outputs(ask):
    answer = counting()
    with chat_server(lambda r: Raw(400) if "town" in str(r) else answer(r)) as mock:
        ask(mock, status=2)
    with chat_server(answer) as mock:
        assert "still holds 6 outputs" in ask(mock, "--temperature", 0.5).err
        ask(mock)
    assert len(mock.requests) == 3 + 1


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--temperature", 1, "--temperature", -1], "--temperature is 0 or more"),
        (["--top-p", "nan"], "--top-p is above 0"),
        (["--strategy", "beam"], "cannot decode by beam"),
        (["--precision", "bf16"], "for a local model"),
        (["-o", "absent/out.jsonl"], "folder is missing"),
        (["-o", "mine.jsonl"], "mine.jsonl.partial is in the way"),
    ],
)
def test_bad_input_sends_nothing(ask, write, extra, message):
    write("mine.jsonl.partial", "my notes")
    with chat_server(counting()) as mock:
        assert message in ask(mock, *extra, status=2).err
    assert mock.requests == []


@pytest.mark.slow
def test_a_local_sweep_resumes_to_the_same_outputs(models, tmp_path, monkeypatch):
    chats = [[{"role": "system", "content": "Be odd."}, {"role": "user", "content": PROMPTS[0]}]]
    settings = {"temperature": [0.5, 1], "max_tokens": 4, "out": tmp_path / "out.jsonl"}

    def run(**extra):
        return manyref.generate(models("llama"), chats + PROMPTS[1:], 2, **settings, **extra)

    whole, add, added = run(), journal.Journal.add, []

    def interrupted(*arguments):
        added.append(1)
        if len(added) == 5:
            raise KeyboardInterrupt
        add(*arguments)

    monkeypatch.setattr(journal.Journal, "add", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert run() == whole
    assert len(added) == 5 + 2
    same = [
        a.outputs == b.outputs for a, b in zip(run(system_prompt="Be odd."), whole, strict=True)
    ]
    assert same == [True, False, False] * 2


def test_new_outputs_do_not_inherit_the_ratings_of_old_ones():
    ratings = {"passed": [True, False], "human": [4.5, None], "spelled": "[1, 0]"}
    others = {"level": 3, "choices": ["cat", "dog"], "span": [1, 2, 3]}
    row = {"source": PROMPTS[0], "outputs": ["A cat.", "A rock."], **ratings, **others}
    with chat_server(counting()) as mock:
        (example,) = manyref.generate("m", [row], 2, url=mock.url)
    assert example.columns == others | {"model": "m"}
