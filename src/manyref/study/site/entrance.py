"""The pages before rating: the welcome, consent, and the change to another person at one computer."""

import re

from fastapi import Response

from manyref.study.site.context import Turned, Visitor, go

# An empty id, or a placeholder such as {{%PROLIFIC_PID%}}, would make everyone the same rater.
_UNFILLED = re.compile(r"^$|[{}%]|PROLIFIC_PID", re.IGNORECASE)


def welcome(visitor: Visitor) -> Response:
    """Ask a newcomer for consent, or send a rater back to where they left off."""
    if _is_unfilled(visitor.participant):
        return visitor.page("unfilled.html", 400)
    if visitor.rater and visitor.participant is None:
        return go("rate?back=yes")
    known = visitor.store.participant(visitor.participant)
    if known and known == visitor.rater:
        return go("rate")
    if not known and not visitor.store.has_room():
        return visitor.last_page(Turned.FULL)
    response = visitor.page("consent.html")
    # The token comes before consent, so that Start pressed twice names one rater.
    return response if visitor.token else visitor.give_token(response)


def consent(visitor: Visitor) -> Response:
    """Enrol a visitor who has agreed to take part."""
    participant, store = visitor.participant, visitor.store
    if _is_unfilled(participant):
        return visitor.page("unfilled.html", 400)
    if visitor.fields.get("agree") != "yes":
        return visitor.page("consent.html", 422)
    if not visitor.token:
        if "again" in visitor.request.query_params:
            return visitor.page("cookies.html", 403, unsaved=False)
        return visitor.give_token(go("consent?again=yes", 307))  # the browser sends the form again
    response = go("rate")
    if visitor.rater:
        if participant is None or store.participant(participant) == visitor.rater:
            return response
        # This is another participant's link, opened on the same computer.
        visitor.site.count_address(visitor.request)
        visitor.give_token(response)
    if store.enrol(visitor.token, visitor.origin) is None:
        return visitor.last_page(Turned.FULL)
    return response


def declined(visitor: Visitor) -> Response:
    """Tell a visitor who does not consent what to do next."""
    return visitor.last_page(Turned.DECLINED)


def ask_to_switch(visitor: Visitor) -> Response:
    """Ask whether someone else is at this computer now."""
    return visitor.page("switch.html") if visitor.rater else go("./")


def switch(visitor: Visitor) -> Response:
    """Make the browser forget its rater, so that the next person can start."""
    return visitor.give_token(go("./"))


def _is_unfilled(participant: str | None) -> bool:
    return participant is not None and _UNFILLED.search(participant) is not None
