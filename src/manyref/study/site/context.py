"""What all the pages of the rating site share: the store, the cookie and the limits on requests."""

import asyncio
import hashlib
import secrets
import sqlite3
from collections.abc import Awaitable, Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from manyref.report.pages import render
from manyref.runtime.errors import InputError
from manyref.runtime.progress import log
from manyref.study.folder import Kind, read_groups, read_secret
from manyref.study.records import Rater, Status
from manyref.study.store import Store
from manyref.study.workload import Workload
from manyref.web.application import HEADERS, RateLimit, read_body

MAX_BODY = 16_000
RATER_REQUESTS = 300  # per minute
ADDRESS_REQUESTS = 1200  # per minute, for visitors without a cookie. A lab may share one address
_COOKIE_SECONDS = 30 * 86400
_GATHER_SECONDS = 0.001  # how long a commit waits for other requests to share it
_PROLIFIC = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
_LONGEST_ID = 100  # characters


class Turned(StrEnum):
    """Why a visitor leaves without rating anything. Nothing about such a visitor is kept."""

    DECLINED = "declined"
    FULL = "full"


class Site:
    """A study that is being served. Handlers cannot await, so the store sees one change at a time."""

    def __init__(self, folder: Path) -> None:
        groups = read_groups(folder)
        self.store = Store(folder)
        if self.store.simulated:
            raise InputError(f"{folder} holds simulated ratings, so people cannot rate in it.")
        self.secret, self.wording = read_secret(folder), self.store.wording
        self.workload = Workload.of(groups, self.wording)
        self.store.open_groups(groups)
        self.store.commit()
        self._next_commit: asyncio.Task[None] | None = None
        # Servers on one host share cookies whatever their ports, so each study names its own.
        self.cookie = "rater-" + hashlib.sha256(self.secret.encode()).hexdigest()[:8]
        self.rater_limit, self._address_limit = (
            RateLimit(RATER_REQUESTS),
            RateLimit(ADDRESS_REQUESTS),
        )

    def route(self, handler: "Handler") -> Callable[[Request], Awaitable[Response]]:
        """Make a route whose response waits until all that its handler wrote, or read, is on disk."""

        async def respond(request: Request) -> Response:
            fields = await _form_of(request) if request.method == "POST" else request.query_params
            try:
                try:
                    return handler(Visitor(self, request, fields))
                finally:
                    self._next_commit = self._next_commit or asyncio.create_task(self._commit())
                    await asyncio.shield(self._next_commit)
            except sqlite3.Error as error:
                log.error("error: a rater's request was not saved: %s", error)
                return self.page("unsaved.html", 503)

        return respond

    async def _commit(self) -> None:
        """Commit after a short pause. A commit is slow, so requests that arrive together share one."""
        await asyncio.sleep(_GATHER_SECONDS)
        self._next_commit = None
        self.store.commit()

    def count_address(self, request: Request) -> None:
        """Count a request towards the limit of the address that sent it."""
        self._address_limit.check(request.client and request.client.host)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        """Render a page that can use the study's wording."""
        html = render(
            template,
            "manyref.study",
            wording=self.wording,
            workload=self.workload,
            comparison=self.wording.kind is Kind.COMPARISON,
            **values,
        )
        return HTMLResponse(html, status, HEADERS)


class Visitor:
    """The person behind one request, which counts towards their limit.

    `fields` are those of the request's form, or else those of its address. `rater` is None before
    consent, and `origin` holds the ids that Prolific put in the link.
    """

    def __init__(self, site: Site, request: Request, fields: Mapping[str, str]) -> None:
        self.site, self.store, self.request, self.fields = site, site.store, request, fields
        self.origin = {key: fields[key].strip()[:_LONGEST_ID] for key in _PROLIFIC if key in fields}
        self.participant = self.origin.get("PROLIFIC_PID")
        self.token = request.cookies.get(site.cookie, "")
        self.rater = site.store.holder(self.token)
        if self.rater:
            site.rater_limit.check(self.rater)
        else:
            site.count_address(request)

    def give_token(self, response: Response) -> Response:
        """Put a new token in the response's cookie, and return the response."""
        self.token, secure = secrets.token_urlsafe(24), self.request.url.scheme == "https"
        response.set_cookie(
            self.site.cookie,
            self.token,
            _COOKIE_SECONDS,
            httponly=True,
            samesite="lax",
            secure=secure,
        )
        return response

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        """Render a page whose links and forms pass on the visitor's ids."""
        return self.site.page(template, status, origin=self.origin, **values)

    def last_page(self, ending: Status | Turned, rater: Rater | None = None) -> Response:
        """Render the page that says why a visit is over, and what to do next."""
        wording, participant = self.site.wording, rater.participant if rater else self.participant
        codes = {
            Status.FINISHED: wording.completion_code,
            Status.FAILED: wording.failed_code,
            Turned.FULL: wording.full_code,
        }
        code = codes.get(ending, wording.declined_code)
        on_prolific = bool(participant or wording.completion_code)
        return self.page(
            "ending.html", ending=ending, code=code, on_prolific=on_prolific, rater=rater
        )


Handler = Callable[[Visitor], Response]


def go(path: str, status: int = 303) -> Response:
    """Redirect to a path. Paths are relative, so that the site also works under a proxy's prefix."""
    return RedirectResponse(path, status, HEADERS)


async def _form_of(request: Request) -> dict[str, str]:
    """Read the fields of a form that was sent from one of the site's own pages."""
    body = await read_body(request, MAX_BODY)
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
