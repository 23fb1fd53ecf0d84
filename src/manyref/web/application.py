"""An application with safe headers, and limits on its requests."""

import time
from collections.abc import Hashable

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException as StarletteHTTPException

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def new_app() -> FastAPI:
    """Make an application that has no documentation routes, and whose refusals are plain text."""
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)

    @app.exception_handler(StarletteHTTPException)
    async def refuse(_request: Request, error: StarletteHTTPException) -> PlainTextResponse:
        return PlainTextResponse(
            error.detail, error.status_code, {**HEADERS, **(error.headers or {})}
        )

    return app


async def read_body(request: Request, limit: int) -> bytes:
    """Read the body of a request from one of our own pages. Refuse it as soon as it passes `limit` bytes."""
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "This form must be sent from its own page.")
    body = b""
    async for part in request.stream():
        if len(body := body + part) > limit:
            raise HTTPException(413, f"The request is larger than the limit of {limit // 1000} kB.")
    return body


class RateLimit:
    """Allows at most `most` requests per minute for each key."""

    def __init__(self, most: int) -> None:
        self._most, self._minute = most, 0
        self._counts: dict[Hashable, int] = {}

    def check(self, key: Hashable) -> None:
        """Count a request, and refuse it if its key is over the limit."""
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._counts = minute, {}
        self._counts[key] = self._counts.get(key, 0) + 1
        if self._counts[key] > self._most:
            raise HTTPException(
                429,
                "Too many requests. Wait a minute, then reload this page.",
                {"Retry-After": "60"},
            )
