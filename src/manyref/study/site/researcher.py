"""The researcher's pages, behind the study's secret."""

import secrets
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from manyref.study.exporting import EXPORTS
from manyref.study.ratings import Collected
from manyref.study.site.context import Site
from manyref.web.application import HEADERS


def researcher(site: Site) -> APIRouter:
    """Make the routes of the progress page and its downloads."""

    async def check_password(
        request: Request, given: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]
    ) -> None:
        site.count_address(request)
        if not secrets.compare_digest(given.password.encode(), site.secret.encode()):
            raise HTTPException(
                401, "The password is the study's secret.", {"WWW-Authenticate": "Basic"}
            )

    router = APIRouter(dependencies=[Depends(check_password)])

    @router.get("/progress")
    async def progress() -> Response:
        return site.page(
            "progress.html",
            raters=site.store.raters(),
            counts=site.store.raters_of_groups(),
            exports=EXPORTS,
            clock=lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}",
        )

    @router.get("/export/{name}")
    async def export(name: str) -> Response:
        if name not in EXPORTS:
            raise HTTPException(404, f"There are {' and '.join(EXPORTS)}.")
        return Response(
            EXPORTS[name](Collected.of(site.store)),
            headers={**HEADERS, "Content-Disposition": "attachment"},
            media_type="text/plain",
        )

    return router
