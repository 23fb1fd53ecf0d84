"""Unusual machines: no place to write, and a Ray that differs from the tested one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from pytest import approx

import manyref
from manyref.runtime import cache
from manyref.runtime.cluster import Workers
from manyref.text.wordnet import find_wordnet


@pytest.fixture
def no_home(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "MANYREF_CACHE", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", mock.Mock(side_effect=KeyError))


@pytest.mark.slow
def test_bleu_in_a_read_only_install_with_no_home(no_home, write):
    # A file where each cache folder would go stops root too, which permissions would not.
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(manyref.__file__).parent, Path("site/manyref"), ignore=ignored)
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    rows = write("rows.jsonl", [{"outputs": ["a b c d"], "references": ["a b c d"]}])
    done = subprocess.run(
        [sys.executable, "-m", "manyref", "score", rows, "-m", "bleu", "--json"],
        env=os.environ | {"PYTHONPATH": "site", "HOME": os.devnull},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["systems"][0]["scores"]["bleu"]["value"] == approx(100)


def test_a_user_with_no_home_has_no_cache_until_one_is_named(no_home, monkeypatch, tmp_path, cli):
    monkeypatch.setenv("MANYREF_CACHE_MB", "1")
    monkeypatch.setattr("manyref.cli.main._drop_output", lambda: None)
    cache.store({b"key": [0.5]})
    assert cache.lookup([b"key"]) == {}
    assert "Set MANYREF_CACHE" in cli("cache", "info", status=1).err
    assert find_wordnet().exists()
    monkeypatch.setenv("MANYREF_CACHE", str(tmp_path))
    cache.store({b"key": [0.5]})
    assert list(cache.lookup([b"key"])[b"key"]) == [0.5]


@pytest.fixture
def ray_init(monkeypatch):
    """Stands in for `ray.init`, so that no Ray starts."""
    init = mock.Mock(side_effect=NotImplementedError)
    monkeypatch.setattr("ray.init", init)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return init


@pytest.mark.parametrize(
    "name",
    ["worker.print_to_stdstream", "node.Node.start_api_server", "ray_constants.ENABLE_RAY_CLUSTER"],
)
def test_ray_is_not_started_if_a_patched_name_is_gone(ray_init, monkeypatch, name):
    monkeypatch.delattr(f"ray._private.{name}")
    with pytest.raises(ValueError, match="was not started"):
        Workers("local", heavy=False)
    ray_init.assert_not_called()


@pytest.mark.parametrize(
    "name", ["worker.connect", "node.Node.start_head_processes", "services.get_node_ip_address"]
)
def test_ray_is_not_started_if_a_patched_name_is_unused(ray_init, monkeypatch, name):
    monkeypatch.setattr(f"ray._private.{name}", lambda: None)
    with pytest.raises(ValueError, match="was not started"):
        Workers("local", heavy=False)
    ray_init.assert_not_called()


def test_the_patches_apply_to_the_installed_ray(ray_init):
    with pytest.raises(NotImplementedError):
        Workers("local", heavy=False)
    ray_init.assert_called_once()
