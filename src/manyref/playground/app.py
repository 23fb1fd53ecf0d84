"""`manyref playground`."""

import threading
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, ValidationError

from manyref.data.example import Example, is_blank
from manyref.metrics.qualities import closeness_of
from manyref.report.pages import render
from manyref.runtime.errors import InputError
from manyref.scoring.explaining import explain_examples
from manyref.scoring.names import parse_metrics
from manyref.scoring.recipe import Builder
from manyref.scoring.scorer import score
from manyref.similarity.explainable import Explainable
from manyref.web.application import HEADERS, new_app, read_body

MAX_BODY = 200_000
MAX_TEXTS = 30
_QUICK = ("bleu", "chrf", "rougeL", "meteor", "self-bleu", "vendi-chrf", "distinct-2")
_NEURAL = (
    "accuracy",
    "diversity",
    "overall",
    "sbert",
    "self-sbert",
    "bertscore",
    "self-bertscore",
    "nli",
    "bartscore",
    "bartscore:direction=faithfulness",
)


class Attempt(BaseModel):
    """What the page sends."""

    source: str
    references: Annotated[list[str], Field(max_length=MAX_TEXTS)]
    outputs: Annotated[list[str], Field(min_length=1, max_length=MAX_TEXTS)]
    metrics: Annotated[list[str], Field(min_length=1)]


def playground_app(extra: Sequence[str] = (), device: str = "auto") -> FastAPI:
    """The application. A request can pick only the metrics offered, since options can name code."""
    offered = {m.name: m for m in map(Builder().metric, parse_metrics([*extra, *_QUICK, *_NEURAL]))}
    app, one_at_a_time = new_app(), threading.Lock()
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    @app.get("/")
    async def page() -> Response:
        costs = {name: metric.is_costly for name, metric in offered.items()}
        return HTMLResponse(
            render("playground.html", "manyref.playground", metrics=costs), headers=HEADERS
        )

    @app.post("/score")
    async def scores(request: Request) -> dict[str, Any]:
        try:
            attempt = Attempt.model_validate_json(await read_body(request, MAX_BODY))
            if not offered.keys() >= set(attempt.metrics):
                raise InputError(
                    "That metric is not offered. Start the playground with -m to add it."
                )
            return await run_in_threadpool(evaluate, attempt)
        except ValidationError:
            raise HTTPException(
                422,
                f"Pick a metric, and give 1 to {MAX_TEXTS} outputs and at most {MAX_TEXTS} references.",
            ) from None
        except InputError as error:
            raise HTTPException(422, str(error)) from None

    def evaluate(attempt: Attempt) -> dict[str, Any]:
        example = Example(tuple(attempt.outputs), tuple(attempt.references), attempt.source)
        result: dict[str, Any] = {"matrices": {}, "tokens": {}}
        with one_at_a_time:
            found = score(
                [example.outputs],
                [example.references],
                [example.source],
                attempt.metrics,
                device=device,
            )
            for metric in (offered[name] for name in attempt.metrics):
                closeness = closeness_of(metric)
                if closeness and closeness.against == "references":
                    result["matrices"][metric.name] = _matrix(example, metric.name, device)
                if closeness and isinstance(closeness.similarity, Explainable):
                    explained = explain_examples([example], metric.name, device=device)[0]
                    result["tokens"][metric.name] = [
                        [[t.text, t.log_prob] for t in parts[0].tokens]
                        for parts in explained
                        if parts
                    ]
        return result | {
            "scores": {name: entry.to_dict() for name, entry in found.items()},
            "notes": found.notes,
        }

    return app


def _matrix(example: Example, metric: str, device: str) -> dict[str, Any]:
    """Each output against each reference, then against each output."""
    outputs = [text for text in example.outputs if not is_blank(text)]
    columns = [*example.references, *outputs]
    left, right = [output for output in outputs for _ in columns], columns * len(outputs)
    values = score(left, right, None, metric, device=device)[metric].per_example if left else []
    return {"outputs": outputs, "references": example.references, "values": values}
