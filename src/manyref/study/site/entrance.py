"""The way in: the link, consent, and making room for the next person at a computer."""

import re
from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from manyref.study.site.context import Site, Turned, form_of, go

_PROLIFIC = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
_LONGEST_ID = 100
# An empty id, or a placeholder such as {{%PROLIFIC_PID%}}, would make everyone the same rater.
_UNFILLED = re.compile(r"^$|[{}%]|PROLIFIC_PID", re.IGNORECASE)


def entrance(site: Site) -> APIRouter:
    """The routes that a visitor uses before rating."""
    router, store = APIRouter(), site.store

    @router.get("/")
    @site.saved_first
    async def welcome(request: Request) -> Response:
        rater, origin = site.visitor(request), _origin(request.query_params)
        participant = origin.get("PROLIFIC_PID")
        if _is_unfilled(participant):
            return site.page("unfilled.html", 400)
        if rater and participant is None:
            return go("rate?back=yes")
        known = store.participant(participant)
        if rater and rater == known:
            return go("rate")
        if not known and not store.has_room():
            return site.last_page(Turned.FULL, participant, origin=origin)
        response = site.page("consent.html", origin=origin)
        # The token comes before consent, so that Start pressed twice names one rater.
        if not site.token(request):
            site.give_token(request, response)
        return response

    @router.post("/consent")
    @site.saved_first
    async def consent(request: Request) -> Response:
        form = await form_of(request)
        rater, origin, token = site.visitor(request), _origin(form), site.token(request)
        participant = origin.get("PROLIFIC_PID")
        if _is_unfilled(participant):
            return site.page("unfilled.html", 400)
        if form.get("agree") != "yes":
            return site.page("consent.html", 422, origin=origin)
        if not token:
            if "again" in request.query_params:
                return site.page("cookies.html", 403, origin=origin, unsaved=False)
            response = go("consent?again=yes", 307)  # the browser sends the form once more
            site.give_token(request, response)
            return response
        response = go("rate")
        if rater and (participant is None or store.participant(participant) == rater):
            return response
        if rater:  # another participant's link, on the same computer
            site.count_address(request)
            token = site.give_token(request, response)
        if store.enrol(token, origin) is None:
            return site.last_page(Turned.FULL, participant, origin=origin)
        return response

    @router.get("/declined")
    @site.saved_first
    async def declined(request: Request) -> Response:
        site.visitor(request)
        origin = _origin(request.query_params)
        return site.last_page(Turned.DECLINED, origin.get("PROLIFIC_PID"), origin=origin)

    @router.get("/switch")
    @site.saved_first
    async def ask_to_switch(request: Request) -> Response:
        return site.page("switch.html") if site.visitor(request) else go("./")

    @router.post("/switch")
    @site.saved_first
    async def switch(request: Request) -> Response:
        await form_of(request)
        site.visitor(request)
        response = go("./")
        site.give_token(request, response)
        return response

    return router


def _origin(fields: Mapping[str, str]) -> dict[str, str]:
    """The ids that Prolific put in the link."""
    return {key: fields[key].strip()[:_LONGEST_ID] for key in _PROLIFIC if key in fields}


def _is_unfilled(participant: str | None) -> bool:
    return participant is not None and _UNFILLED.search(participant) is not None
