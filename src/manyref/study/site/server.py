"""`manyref study serve`: the raters' pages, and the researcher's."""

from pathlib import Path

from fastapi import FastAPI

from manyref.runtime.progress import log
from manyref.study.site.context import Site
from manyref.study.site.entrance import entrance
from manyref.study.site.rating import rating
from manyref.study.site.researcher import researcher
from manyref.study.workload import workload_warnings
from manyref.web.application import new_app


def study_app(folder: Path) -> FastAPI:
    """The application that serves a study of either kind."""
    site, app = Site(folder), new_app()
    for warning in workload_warnings(site.workload, site.wording):
        log.warning("warning: %s", warning)
    for routes in (entrance, rating, researcher):
        app.include_router(routes(site))
    return app
