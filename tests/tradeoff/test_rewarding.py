import json
import pickle
import random

import numpy as np
import pytest
import torch
from pytest import approx

import manyref

ANIMAL = "Name an animal."


@pytest.fixture
def by_column(models):
    """The quality is a column. The encoder is random, so it is sure only of equal texts."""
    return manyref.reward_function("column:score", encoder=models("bert"))


def test_a_repeat_shares_and_junk_has_no_share(by_column):
    prompts = [ANIMAL, "Name a city.", ANIMAL, ANIMAL, "Name a city.", ANIMAL]
    completions = ["cat", "cat", "cat", "zzz", "", "cat"]
    rewards = by_column(prompts, completions, score=[0.9, 0.9, 0.9, 0.1, 1, 0.9], other=object())
    assert rewards == approx([0.6, 0.9, 0.6, 0.05, 0, 0.6])


def test_chats_are_read_like_texts(by_column):
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ANIMAL}]
    tool = [{"role": "assistant", "content": "wait"}, {"role": "tool", "content": "dog"}]
    completions = [
        [{"role": "assistant", "content": "<think>dog?</think>cat"}],
        [*tool, {"role": "assistant", "content": "cat"}],
        [{"role": "assistant", "content": ""}],
    ]
    assert by_column([prompt] * 3, completions, score=[1] * 3) == approx([0.75, 0.75, 0])


def test_one_text_with_two_images_is_two_prompts(by_column):
    images = [np.zeros(3), np.zeros(3), np.ones(3), np.ones(3)]
    assert by_column(["What is it?"] * 4, ["cat"] * 4, score=[1] * 4, image=images) == [0.75] * 4


def test_references_and_a_pickled_copy():
    reward = pickle.loads(pickle.dumps(manyref.reward_function("correct", weight=0)))
    arguments = (["3 * 6?", "3 * 6?", "Why?"], ["#### 18", "17", "So."])
    assert reward(*arguments, references=["18", "18", None]) == [1, 0, None]
    assert reward([], []) == []
    assert reward.__name__ == "manyref_quality"
    with pytest.raises(manyref.InputError, match="needs a column 'references'"):
        reward(*arguments, answer=["18"] * 3)


@pytest.mark.parametrize("bad", [{"weight": 1.5}, {"weight": float("nan")}, {"quality": "modes"}])
def test_bad_settings_are_refused_at_once(bad):
    with pytest.raises(manyref.InputError):
        manyref.reward_function(**bad)


def test_where_one_answer_is_right_a_new_one_earns_nothing_for_that(by_column):
    arguments = ["Who won in 2008?"] * 4, ["Obama", "Obama", "Obama", "McCain"]
    scores = [0.9, 0.9, 0.9, 0.7]
    for references in (["Obama"], ["Barack Obama", "Obama"], "So it was he.\n#### Obama"):
        assert by_column(*arguments, score=scores, references=[references] * 4) == approx(scores)
    for references in (None, ["Obama", "McCain"], "It was Barack Obama who won.", {"page": [3]}):
        rewards = by_column(*arguments, score=scores, references=[references] * 4)
        assert rewards == approx([0.6, 0.6, 0.6, 0.7])


@pytest.mark.parametrize("weight", [0.1, 0.5, 1])
@pytest.mark.parametrize("references", [["Canberra"], ["Canberra", "the Bush Capital"]])
def test_the_default_quality_never_pays_a_wrong_answer_above_the_right_one(
    models, weight, references
):
    reward = manyref.reward_function("quality:reader=none", weight, models("bert"), lang="en")
    right = ["Canberra"] * 5 + ["<think>Sydney?</think>The capital is Canberra."]
    completions = [*right, "Sydney", "Perth or Canberra"]
    prompts = ["What is the capital of Australia?"] * 8
    rewards = reward(prompts, completions, references=[references] * 8)
    assert min(rewards[:6]) > max(rewards[6:])


class _Trainer:
    def __init__(self, reward):
        self.reward_funcs = [reward]

    def log_metric(self, name, value):
        pass


def _one_of_two_processes(rank, folder, encoder):
    address = (folder / "meeting").as_uri()
    torch.distributed.init_process_group("gloo", address, rank=rank, world_size=2)
    prompts, completions = [("aab", ["cat", "dog", "cat"]), ("abc", ["cat", "cat", "cat"])][rank]
    reward = manyref.reward_function("column:score", encoder=encoder)
    columns = {"score": [1] * 3, "trainer_state": None}
    if rank == 0:  # a wrapper that calls in one process alone must not wait for the other
        wrapping = _Trainer(lambda **_: None).log_metric
        assert reward(list(prompts), completions, **columns, log_metric=wrapping) == [1, 1, 1]
    rewards = reward(list(prompts), completions, **columns, log_metric=_Trainer(reward).log_metric)
    (folder / f"{rank}.json").write_text(json.dumps(rewards))
    torch.distributed.destroy_process_group()


@pytest.mark.slow
def test_a_group_that_is_spread_over_processes_is_rewarded_whole(models, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(_one_of_two_processes, (tmp_path, models("bert")), nprocs=2)
    rewards = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)]
    assert rewards == [[0.75, 1, 0.75], [0.75, 0.75, 1]]


@pytest.mark.large
def test_new_beats_repeated_beats_junk_and_the_trainer_is_left_alone():
    def state():
        generators = (random.getstate(), np.random.get_state()[1].tolist())
        modes = (torch.is_grad_enabled(), torch.is_autocast_enabled("cpu"), torch.get_num_threads())
        return generators, torch.get_rng_state().tolist(), modes, torch.get_default_dtype()

    completions = ["A giraffe.", "A dog.", "A dog.", "Dog", "I'm sorry, I can't help with that."]
    reward = manyref.reward_function()
    with torch.autocast("cpu", torch.bfloat16):
        before = state()
        rewards = reward([ANIMAL] * 5, completions)
        assert state() == before
    assert rewards[0] > max(rewards[1:4]) >= min(rewards[1:4]) > rewards[4]
    assert reward([ANIMAL] * 5, completions) == approx(rewards, abs=1e-5)


@pytest.mark.slow
def test_two_steps_of_grpo(models, tmp_path):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    def length(output):
        return min(len(output) / 40, 1)

    config = GRPOConfig(
        tmp_path,
        max_steps=2,
        num_generations=4,
        per_device_train_batch_size=8,
        max_completion_length=5,
        learning_rate=0.01,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        save_strategy="no",
        report_to="none",
    )
    prompts = [[{"role": "user", "content": f"Name a {thing}."}] for thing in ("pet", "city")]
    trainer = GRPOTrainer(
        str(models("llama")),
        manyref.reward_function(length, encoder=models("bert")),
        config,
        Dataset.from_dict({"prompt": prompts, "unused": [1, 2]}),
    )
    before = torch.nn.utils.parameters_to_vector(trainer.model.parameters()).clone()
    trainer.train()
    steps = trainer.state.log_history[:2]
    assert all(0 < s["rewards/manyref/mean"] <= s["manyref/quality"] + 1e-6 for s in steps)
    assert all(1 <= step["manyref/modes"] <= 4 for step in steps)
    assert not before.equal(torch.nn.utils.parameters_to_vector(trainer.model.parameters()))


@pytest.mark.large
def test_the_example_runs(models, monkeypatch, capsys):
    from examples import train_for_diversity as example

    monkeypatch.setattr(example, "GROUP", 2)
    monkeypatch.setattr(example, "MAX_TOKENS", 2)
    monkeypatch.setattr("sys.argv", ["example", "--model", str(models("llama")), "--minutes", "0"])
    example.main()
    printed = capsys.readouterr().out
    assert "After 1 steps" in printed
    assert "modes, with diversity less quality alone" in printed


def test_a_batch_without_references_gets_no_reward_and_stops_no_training(caplog):
    reward = manyref.reward_function("correct", weight=0)
    assert reward(["Say hi."] * 2, ["Hi.", "Hello."], references=[None, None]) == [None, None]
    assert "had a reference" in caplog.text
    assert reward(["2+2?"] * 2, ["4", "5"], references=[4, 4]) == [1, 0]
