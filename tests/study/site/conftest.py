import pytest
from fastapi.testclient import TestClient

from manyref.study.site.server import study_app
from tests.studies import make_study


@pytest.fixture
def site(tmp_path):
    """`site(...)` serves a made-up study in this process. It gives a maker of new browsers."""

    def serve(count=6, **settings):
        app = study_app(make_study(tmp_path / "study", count, **settings))
        return lambda: TestClient(app)

    return serve


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study"
