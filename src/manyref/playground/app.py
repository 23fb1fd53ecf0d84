"""The server of `manyref playground`."""

import asyncio
import re
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, ValidationError

from manyref.data.example import Example
from manyref.playground.cancelling import Cancelled, cancellable
from manyref.playground.trying import try_metrics
from manyref.report.meanings import meaning_of
from manyref.report.pages import render
from manyref.runtime.errors import InputError, listed
from manyref.scoring.families import RECOMMENDED
from manyref.scoring.names import parse_metrics
from manyref.scoring.recipe import Builder
from manyref.web.application import HEADERS, new_app, read_body

MAX_BODY = 200_000
MAX_TEXTS = 30
_OFFERED = (
    *("bleu", "chrf", "rougeL", "meteor", "self-bleu", "vendi-chrf", "distinct-2"),
    *RECOMMENDED,
    *("sbert", "self-sbert", "bertscore", "self-bertscore", "nli"),
    *("bartscore", "bartscore:direction=faithfulness"),
)
_TICKED = ("chrf", "self-bleu", "distinct-2")
_LOOK_EVERY = 0.1  # seconds between checks that the page still waits for its scores
_CLIENT_LEFT = 499  # nginx's status for a request that the client gave up


class Attempt(BaseModel):
    """The texts and metrics that the page sends when Score is pressed."""

    source: str
    references: Annotated[list[str], Field(max_length=MAX_TEXTS)]
    outputs: Annotated[list[str], Field(min_length=1, max_length=MAX_TEXTS)]
    metrics: Annotated[list[str], Field(min_length=1)]
    language: str = ""


def playground_app(extra: Sequence[str] = (), device: str = "auto") -> FastAPI:
    """Make the web application, which offers the `extra` metrics beside the usual ones.

    A request can choose only among the offered metrics, because a metric's options can name code to
    run.
    """
    offered = {recipe.fields["name"]: recipe for recipe in parse_metrics([*extra, *_OFFERED])}
    metrics = {name: Builder().metric(recipe) for name, recipe in offered.items()}
    app, models_in_use = new_app(), threading.Lock()
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    @app.get("/")
    async def page() -> Response:
        values = {
            "metrics": metrics,
            "meaning_of": meaning_of,
            "ticked": _TICKED,
            "most": MAX_TEXTS,
        }
        html = render("playground.html", "manyref.playground", **values)
        return HTMLResponse(html, headers=HEADERS)

    @app.post("/score")
    async def scores(request: Request) -> dict[str, Any]:
        attempt, stop = _attempt(await read_body(request, MAX_BODY)), threading.Event()
        if not offered.keys() >= set(attempt.metrics):
            raise HTTPException(422, "That metric is not offered here. Reload the page.")
        work = asyncio.ensure_future(run_in_threadpool(evaluate, attempt, stop))
        while not (await asyncio.wait([work], timeout=_LOOK_EVERY))[0]:
            if await request.is_disconnected():
                stop.set()
        try:
            return work.result()
        except Cancelled:
            raise HTTPException(_CLIENT_LEFT, "The run was cancelled.") from None
        except (InputError, OSError) as error:
            raise HTTPException(422, for_a_page(str(error))) from None

    def evaluate(attempt: Attempt, stop: threading.Event) -> dict[str, Any]:
        texts = tuple(attempt.outputs), tuple(attempt.references), attempt.source
        example = Example(*texts, place="this example")
        builder = Builder(references=bool(example.references))
        needs = {name: builder.metric(offered[name]).needs for name in attempt.metrics}
        _check_needs(example, needs)
        uses_a_model = any(metrics[name].is_costly for name in attempt.metrics)
        with models_in_use if uses_a_model else nullcontext(), cancellable(stop):
            language = attempt.language.strip() or None
            result = try_metrics(example, attempt.metrics, lang=language, device=device)
        return result | {"notes": list(map(for_a_page, result["notes"]))}

    return app


def _attempt(body: bytes) -> Attempt:
    try:
        return Attempt.model_validate_json(body)
    except ValidationError as error:
        field = next(iter(error.errors()[0]["loc"]), None)
        messages: dict[object, str] = {
            "metrics": "Tick at least one metric.",
            "outputs": f"Give 1 to {MAX_TEXTS} outputs.",
            "references": f"Give at most {MAX_TEXTS} references.",
        }
        raise HTTPException(422, messages.get(field, "Reload the page, and try again.")) from None


def _check_needs(example: Example, needs: dict[str, set[str]]) -> None:
    """Refuse, in the page's own terms, metrics that need a text which is missing."""
    for need, wanted in (("references", "a reference"), ("source", "a source")):
        names = [name for name, own in needs.items() if need in own]
        if names and not getattr(example, need):
            raise InputError(f"Add {wanted}, or untick {listed(names)}.")


def for_a_page(message: str) -> str:
    """Remove a message's advice on command-line options, which the page does not have."""
    message = message.replace("--lang", "The Language field")
    sentences = re.split(r"(?<=[.?]) (?=[A-Z`-])", re.sub(r"; --[a-z][^.]*", "", message))
    kept = [text for text in sentences if not re.search(r"(?<![\w-])--[a-z]|`manyref ", text)]
    return " ".join(kept or sentences[:1])
