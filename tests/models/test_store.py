"""Who keeps a loaded model, and for how long."""

import pickle
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from manyref.models import store
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint
from manyref.models.store import Models, stored

CPU = Hardware("cpu")


class Network:
    def __init__(self):
        self.cycle = self


@pytest.fixture
def load():
    """A loader of stand-in networks, which lists a weak reference to each as `load.made`."""

    @stored
    def load(models, checkpoint, hardware):
        time.sleep(0.002)
        load.made.append(weakref.ref(network := Network()))
        return network

    load.made = []
    store.forget_recent()
    return load


@pytest.fixture
def checkpoint(tmp_path):
    return lambda name, revision="1", on_hub=False: Checkpoint(
        str(name), tmp_path / str(name), revision, on_hub
    )


def alive(load):
    return [n for n, made in enumerate(load.made) if made() is not None]


@pytest.mark.slow
def test_threads_and_stores_share_one_copy_until_the_last_closes(load, checkpoint):
    first, second = Models(), Models()
    with ThreadPoolExecutor(8) as pool:
        found = set(pool.map(lambda m: id(load(m, checkpoint("a"), CPU)), [first, second] * 4))
    load(first, checkpoint("b"), CPU)
    assert (len(found), alive(load)) == (1, [0, 1])
    first.close()
    assert alive(load) == [0]
    second.close()
    assert alive(load) == []


def test_a_loop_of_calls_loads_once_however_many_models_each_needs(load, checkpoint):
    for _ in range(3):
        models = pickle.loads(pickle.dumps(Models()))
        for name in range(12):
            load(models, checkpoint(name), CPU)
        models.close()
    assert len(load.made) == 12


@pytest.mark.parametrize(("on_hub", "kept"), [(False, 4), (True, 9)])
@pytest.mark.slow
def test_old_checkpoints_are_dropped(load, checkpoint, on_hub, kept):
    for name in range(11):
        load(Models(remember=True), checkpoint(name, on_hub=on_hub), CPU)
    assert alive(load) == list(range(11 - kept, 11))


@pytest.mark.slow
def test_large_models_are_dropped_sooner(load, checkpoint, monkeypatch):
    monkeypatch.setattr(Checkpoint, "size", 2e9)
    for name in range(5):
        load(Models(remember=True), checkpoint(name, on_hub=True), CPU)
    assert alive(load) == [2, 3, 4]


@pytest.mark.slow
def test_a_changed_folder_drops_its_old_copy(load, checkpoint):
    for revision in "123":
        load(Models(remember=True), checkpoint("a", revision), CPU)
    assert alive(load) == [2]
