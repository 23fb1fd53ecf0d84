"""A rater's screens, from the practice item to the last page."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from manyref.study.markup import answer_html
from manyref.study.records import Status
from manyref.study.site.context import Site, Turned, form_of, go
from manyref.study.site.screens import Screen


def rating(site: Site) -> APIRouter:
    """The routes that a rater uses after consent."""
    router = APIRouter()

    @router.get("/rate")
    @site.saved_first
    async def show(request: Request) -> Response:
        if not (rater := site.visitor(request)):
            return go("./")
        return _current_page(site, rater, returning="back" in request.query_params)

    @router.post("/rate")
    @site.saved_first
    async def submit(request: Request) -> Response:
        form = await form_of(request)
        if not (rater := site.visitor(request)):
            return site.page("cookies.html", 403, origin={}, unsaved=True)
        if task := site.store.next_task(rater):
            screen = Screen.of(task, site.wording)
            if form.get("screen") == screen.key:
                if screen.faults(form):
                    return _current_page(site, rater, typed=form)
                site.store.answer(rater, task, screen.read(form))
                return go("rate")
        return _out_of_date(site, rater, form)

    @router.get("/stop")
    @site.saved_first
    async def ask_to_stop(request: Request) -> Response:
        rater = site.visitor(request)
        return site.page("stop.html") if rater and site.store.next_task(rater) else go("rate")

    @router.post("/stop")
    @site.saved_first
    async def stop(request: Request) -> Response:
        form = await form_of(request)
        if rater := site.visitor(request):
            site.store.stop(rater, delete=form.get("delete") == "yes")
        return go("rate")

    return router


def _current_page(
    site: Site, rater: int, typed: Mapping[str, str] | None = None, returning: bool = False
) -> Response:
    """The screen to rate, with the faults in any `typed` form, or else the last page."""
    task, state = site.store.next_task(rater), site.store.rater(rater)
    if task is None:
        unplaced = state.status in (Status.WORKING, Status.IDLE)
        ending = Turned.FULL if unplaced else state.status
        return site.last_page(ending, state.participant, state, origin={})
    screen = Screen.of(task, site.wording)
    return site.page(
        "rate.html",
        200 if typed is None else 422,
        task=task,
        screen=screen,
        number=state.groups + 1 if task.group else 0,
        typed=typed or {},
        faults={} if typed is None else screen.faults(typed),
        returning=returning,
        answer_html=answer_html,
    )


def _out_of_date(site: Site, rater: int, form: Mapping[str, str]) -> Response:
    """Pass over a form that repeats a saved answer. Of any other, say that it was not saved."""
    answered = site.store.answered(rater, form.get("task", ""), form.get("criterion", ""))
    if answered:
        task, saved = answered
        if Screen.of(task, site.wording).read(form) == saved:
            return go("rate")
    numbers = [value for name, value in form.items() if name.startswith("rating-")]
    return site.page("outdated.html", 409, numbers=numbers, answered=answered is not None)
