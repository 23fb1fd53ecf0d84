"""`manyref study serve`: the raters' pages, and the researcher's."""

from pathlib import Path

from fastapi import FastAPI

from manyref.runtime.progress import log
from manyref.study.site import entrance, rating
from manyref.study.site.context import Site
from manyref.study.site.researcher import researcher
from manyref.study.workload import workload_warnings
from manyref.web.application import new_app

_PAGES = {
    "/": entrance.welcome,
    "/declined": entrance.declined,
    "/switch": entrance.ask_to_switch,
    "/rate": rating.show,
    "/stop": rating.ask_to_stop,
}
_FORMS = {
    "/consent": entrance.consent,
    "/switch": entrance.switch,
    "/rate": rating.submit,
    "/stop": rating.stop,
}


def study_app(folder: Path) -> FastAPI:
    """Make the web application that serves a study of either kind."""
    site, app = Site(folder), new_app()
    for warning in workload_warnings(site.workload, site.wording):
        log.warning("warning: %s", warning)
    for method, handlers in (("GET", _PAGES), ("POST", _FORMS)):
        for path, handler in handlers.items():
            app.add_api_route(path, site.route(handler), methods=[method])
    app.include_router(researcher(site))
    return app
