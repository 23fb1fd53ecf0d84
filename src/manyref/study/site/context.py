"""What the routes of one study share: its store, its cookie, its limits and its pages."""

import asyncio
import functools
import hashlib
import secrets
import sqlite3
from collections.abc import Awaitable, Callable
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
ADDRESS_REQUESTS = 1200  # per minute, without a rater's cookie; a whole lab may share one address
_COOKIE_SECONDS = 30 * 86400
_GATHER_SECONDS = 0.001  # a commit waits so long, so that the requests at hand can share it

Handler = Callable[[Request], Awaitable[Response]]


class Turned(StrEnum):
    """Why a visitor leaves without rating. Nothing about them is kept."""

    DECLINED = "declined"
    FULL = "full"


class Site:
    """One study being served. Handlers never wait inside a change, so the store sees one at a time."""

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
        # Servers on one host share their cookies, whatever the port.
        self._cookie = "rater-" + hashlib.sha256(self.secret.encode()).hexdigest()[:8]
        self._by_rater, self._by_address = RateLimit(RATER_REQUESTS), RateLimit(ADDRESS_REQUESTS)

    def saved_first(self, handler: Handler) -> Handler:
        """Hold a route's response until all that it wrote, or read, is on disk."""

        @functools.wraps(handler)
        async def route(request: Request) -> Response:
            try:
                try:
                    return await handler(request)
                finally:
                    self._next_commit = self._next_commit or asyncio.create_task(self._commit())
                    await asyncio.shield(self._next_commit)
            except sqlite3.Error as error:
                log.error("error: a rater's request was not saved: %s", error)
                return self.page("unsaved.html", 503)

        return route

    async def _commit(self) -> None:
        """A commit waits for the disk several times, so requests that come together share one."""
        await asyncio.sleep(_GATHER_SECONDS)
        self._next_commit = None
        self.store.commit()

    def token(self, request: Request) -> str:
        """The browser's token, or "" if it sent none. It names a rater only after consent."""
        return request.cookies.get(self._cookie, "")

    def give_token(self, request: Request, response: Response) -> str:
        """Put a new token in the browser's cookie."""
        token, secure = secrets.token_urlsafe(24), request.url.scheme == "https"
        response.set_cookie(
            self._cookie, token, _COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure
        )
        return token

    def visitor(self, request: Request) -> int | None:
        """The rater who sent a request, if any. It counts towards their limit."""
        if rater := self.store.holder(self.token(request)):
            self._by_rater.check(rater)
        else:
            self.count_address(request)
        return rater

    def count_address(self, request: Request) -> None:
        """Count a request towards the limit of the address that sent it."""
        self._by_address.check(request.client and request.client.host)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        """A page, with the study's wording."""
        html = render(
            template,
            "manyref.study",
            wording=self.wording,
            workload=self.workload,
            comparison=self.wording.kind is Kind.COMPARISON,
            **values,
        )
        return HTMLResponse(html, status, HEADERS)

    def last_page(
        self,
        ending: Status | Turned,
        participant: str | None,
        rater: Rater | None = None,
        **values: Any,
    ) -> Response:
        """The page that says why a visit is over, and what to do next."""
        wording = self.wording
        codes: dict[Status | Turned, str] = {
            Status.FINISHED: wording.completion_code,
            Status.FAILED: wording.failed_code,
            Status.STOPPED: wording.declined_code,
            Status.WITHDREW: wording.declined_code,
            Turned.DECLINED: wording.declined_code,
            Turned.FULL: wording.full_code,
        }
        return self.page(
            "ending.html",
            ending=ending,
            code=codes[ending],
            on_prolific=bool(participant or wording.completion_code),
            rater=rater,
            **values,
        )


def go(path: str, status: int = 303) -> Response:
    """A redirect. Paths are relative, so the site also works under a proxy's prefix."""
    return RedirectResponse(path, status, HEADERS)


async def form_of(request: Request) -> dict[str, str]:
    """The fields of a form from one of our pages."""
    body = await read_body(request, MAX_BODY)
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
