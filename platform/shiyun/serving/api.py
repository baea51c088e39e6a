"""The HTTP interface: its routes, its bodies and its errors."""

from importlib.metadata import version
from typing import Any, Literal

from fastapi import FastAPI, HTTPException
from fastapi import Request as HttpRequest
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, Field
from ray import serve
from starlette.concurrency import run_in_threadpool

from shiyun.core.config import describe_invalid
from shiyun.core.errors import ModelNotFoundError, UserError
from shiyun.quatrain.commission import commission
from shiyun.quatrain.request import Request, Written


class QuatrainBody(Request):
    model: str | None = Field(None, max_length=256, description="A registry name: quatrain@2.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    models: dict[str, str] = Field(description="The version that each registry name stands for.")


class Problem(BaseModel):
    detail: str


def create_api() -> FastAPI:
    """Built in each replica. The routes reach its models through `_replica`."""
    api = FastAPI(title="Shiyun", version=version("shiyun"), redoc_url=None)

    @api.post("/v1/quatrains", responses={code: {"model": Problem} for code in (404, 422, 503)})
    async def write_quatrain(body: QuatrainBody) -> Written:
        """Turn a vernacular paragraph into a classical quatrain."""
        replica = _replica()
        try:
            order = await run_in_threadpool(commission, body)
        except UserError as error:
            raise HTTPException(422, str(error)) from None
        name = body.model or replica.default_model
        try:
            model = replica.shelf.held(name) or await run_in_threadpool(replica.shelf.refresh, name)
        except UserError as error:
            unknown = isinstance(error, ModelNotFoundError) and name != replica.default_model
            raise HTTPException(404 if unknown else 503, str(error)) from None
        written: Written = await replica.write((model, order))
        return written

    @api.get("/healthz")
    async def health() -> Health:
        return Health(models=_replica().shelf.versions())

    @api.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("/docs")

    @api.exception_handler(RequestValidationError)
    async def refuse(request: HttpRequest, invalid: RequestValidationError) -> JSONResponse:
        content_type = request.headers.get("content-type", "")
        detail = describe_invalid(invalid.errors()).replace("body.", "")
        if invalid.errors()[0]["type"] == "json_invalid" or "json" not in content_type:
            detail = "Send valid JSON, with the header Content-Type: application/json."
        return JSONResponse({"detail": detail}, 422)

    return api


def _replica() -> Any:
    return serve.get_replica_context().servable_object
