"""`manyref study serve`: the raters' pages, and the researcher's."""

import hashlib
import secrets
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from manyref.report.pages import render
from manyref.runtime.errors import InputError
from manyref.study.exporting import EXPORTS
from manyref.study.groups import read_groups
from manyref.study.screens import Screen
from manyref.study.store import Store, Task
from manyref.study.wording import read_wording
from manyref.web.application import HEADERS, RateLimit, new_app, read_body

MAX_BODY = 16_000
RATER_REQUESTS = 300  # a minute
ADDRESS_REQUESTS = 1200  # a minute, without a rater's cookie; a whole lab may share one address
_PROLIFIC = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


def study_app(folder: Path) -> FastAPI:
    """The application. Its handlers never wait, so the database sees one request at a time."""
    groups, wording = read_groups(folder), read_wording(folder)
    store = Store(folder, wording)
    if store.simulated:
        raise InputError(f"{folder} holds simulated ratings, so people cannot rate in it.")
    store.open_groups(groups)
    secret = (
        (folder / "secret").read_text(encoding="utf-8").strip()
        if (folder / "secret").is_file()
        else ""
    )
    if len(secret) < 12:
        raise InputError(f"{folder / 'secret'} must hold a secret of at least 12 characters.")
    cookie = "rater-" + hashlib.sha256(secret.encode()).hexdigest()[:8]  # ports share their cookies
    app, by_rater, by_address = new_app(), RateLimit(RATER_REQUESTS), RateLimit(ADDRESS_REQUESTS)

    def page(template: str, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(
            render(template, "manyref.study", wording=wording, **values), status, HEADERS
        )

    def go(path: str) -> Response:
        return RedirectResponse(path, 303, HEADERS)

    def visitor(request: Request) -> int | None:
        if rater := store.rater(request.cookies.get(cookie, "")):
            by_rater.check(rater)
        else:
            by_address.check(request.client and request.client.host)
        return rater

    async def form_of(request: Request) -> dict[str, str]:
        return dict(parse_qsl((await read_body(request, MAX_BODY)).decode(errors="replace")))

    def screen_page(task: Task, typed: dict[str, str], error: str | None = None) -> Response:
        total = min(wording.groups_per_rater, len(groups))
        return page(
            "rate.html",
            422 if error else 200,
            task=task,
            screen=Screen.of(task, wording),
            total=total,
            typed=typed,
            error=error,
        )

    @app.get("/")
    async def welcome(request: Request) -> Response:
        origin = {
            key: request.query_params[key][:100]
            for key in _PROLIFIC
            if request.query_params.get(key)
        }
        rater, participant = visitor(request), origin.get("PROLIFIC_PID")
        if rater and (participant is None or store.participant(participant) == rater):
            return go("rate")
        return page("consent.html", origin=origin)

    @app.post("/consent")
    async def consent(request: Request) -> Response:
        form = await form_of(request)
        origin = {key: form[key][:100] for key in _PROLIFIC if form.get(key)}
        rater, response = visitor(request), go("rate")
        if form.get("agree") != "yes":
            return page("consent.html", 422, origin=origin)
        if not rater or "PROLIFIC_PID" in origin:
            by_address.check(request.client and request.client.host)
            token = store.enrol(origin.get("PROLIFIC_PID"), origin)
            response.set_cookie(
                cookie,
                token,
                30 * 86400,
                httponly=True,
                samesite="lax",
                secure=request.url.scheme == "https",
            )
        return response

    @app.get("/rate")
    async def show(request: Request) -> Response:
        if not (rater := visitor(request)):
            return go("./")
        task = store.task(rater)
        return screen_page(task, {}) if task else page("done.html", done=store.groups_done(rater))

    @app.post("/rate")
    async def submit(request: Request) -> Response:
        form = await form_of(request)
        if not (rater := visitor(request)):
            raise HTTPException(
                403, "Your ratings were not saved. Allow cookies, and open the study's link again."
            )
        task = store.task(rater)
        # A form for any other screen has been sent before, and counted then.
        if task and (form.get("task"), form.get("criterion")) == (str(task.id), task.criterion):
            try:
                store.answer(rater, task, *Screen.of(task, wording).read(form))
            except InputError as error:
                return screen_page(task, form, str(error))
        return go("rate")

    async def researcher(
        request: Request, given: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]
    ) -> None:
        by_address.check(request.client and request.client.host)
        if not secrets.compare_digest(given.password.encode(), secret.encode()):
            raise HTTPException(
                401, "The password is the study's secret.", {"WWW-Authenticate": "Basic"}
            )

    @app.get("/progress", dependencies=[Depends(researcher)])
    async def progress() -> Response:
        return page(
            "progress.html", raters=store.raters(), counts=store.finished_raters(), exports=EXPORTS
        )

    @app.get("/export/{name}", dependencies=[Depends(researcher)])
    async def export(name: str) -> Response:
        if name not in EXPORTS:
            raise HTTPException(404, f"There are {' and '.join(EXPORTS)}.")
        return Response(
            EXPORTS[name](store),
            headers={**HEADERS, "Content-Disposition": "attachment"},
            media_type="text/plain",
        )

    return app
