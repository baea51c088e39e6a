"""The routes that ask a model for poems."""

from collections.abc import AsyncIterator
from json import dumps
from typing import Any, Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from ray import serve
from starlette.concurrency import run_in_threadpool

from shiyun.core.errors import NotFoundError, UserError, WrongTaskError
from shiyun.corpora.themes import THEMES
from shiyun.quatrain.commission import commission
from shiyun.quatrain.request import Request as QuatrainRequest
from shiyun.quatrain.request import Written
from shiyun.style.request import Composed
from shiyun.style.request import Request as StyleRequest
from shiyun.tracking import registry


class Problem(BaseModel):
    detail: str


class QuatrainBody(QuatrainRequest):
    model: str | None = Field(None, max_length=256, description="A registry name: quatrain@2.")


class PoemBody(StyleRequest):
    model: str | None = Field(None, max_length=256, description="A registry name: style@2.")
    stream: bool = Field(
        False, description="Send the poem as it is written, as server-sent events."
    )


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    models: dict[str, str] = Field(description="The version that each registry name stands for.")


class Listed(BaseModel):
    model: str
    task: str
    champion: bool


def model_routes() -> APIRouter:
    routes = APIRouter(
        responses={code: {"model": Problem} for code in (400, 401, 403, 404, 413, 422, 503)}
    )

    @routes.post("/v1/quatrains")
    async def write_quatrain(body: QuatrainBody) -> Written:
        """Turn a vernacular paragraph into a classical quatrain."""
        order = await run_in_threadpool(commission, body)
        written: Written = await _replica().write(await _model("quatrain", body.model), order)
        return written

    @routes.post("/v1/poems", response_model=Composed)
    async def compose_poem(body: PoemBody) -> Any:
        """Compose a modern poem in a trained style."""
        composer = await _model("style", body.model)
        pieces = _replica().compose(composer, await run_in_threadpool(composer.order, body))
        if body.stream:
            return StreamingResponse(_events(pieces), media_type="text/event-stream")
        return [piece async for piece in pieces][-1]

    @routes.get("/v1/models")
    def list_models() -> list[Listed]:
        """Every registered version."""
        return [Listed(task=row["tags"].get("task", ""), **row) for row in registry.list_versions()]

    @routes.get("/v1/themes")
    async def list_themes(model: str | None = None) -> dict[str, str]:
        """The themes that a style model knows, each with its Chinese name."""
        return {theme: THEMES.get(theme, theme) for theme in (await _model("style", model)).themes}

    @routes.get("/healthz")
    async def health() -> Health:
        return Health(models=_replica().shelf.versions())

    return routes


async def _model(task: str, wanted: str | None) -> Any:
    shelf = _replica().shelf
    name = wanted or shelf.defaults[task]
    try:
        return shelf.held(task, name) or await run_in_threadpool(shelf.refresh, task, name)
    except UserError as error:
        if isinstance(error, NotFoundError | WrongTaskError) and name != shelf.defaults[task]:
            raise
        raise HTTPException(503, str(error)) from None


async def _events(pieces: AsyncIterator[str | Composed]) -> AsyncIterator[str]:
    async for piece in pieces:
        event = {"delta": piece} if isinstance(piece, str) else piece.model_dump()
        yield f"data: {dumps(event, ensure_ascii=False)}\n\n"


def _replica() -> Any:
    return serve.get_replica_context().servable_object
