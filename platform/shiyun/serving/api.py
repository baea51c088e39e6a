"""The HTTP interface, put together, and how it says no."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from shiyun.core.config import describe_invalid
from shiyun.core.errors import NotFoundError, UserError
from shiyun.serving.guard import Guard
from shiyun.serving.model_routes import model_routes
from shiyun.serving.page_routes import PAGE, page_routes

MAX_BODY_BYTES = 1 << 20


def create_api() -> FastAPI:
    """Built in each replica."""
    api = FastAPI(title="Shiyun", version=version("shiyun"), redoc_url=None)
    api.include_router(model_routes())
    api.include_router(page_routes())
    api.mount("/page", StaticFiles(directory=PAGE))
    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    api.add_middleware(Guard)

    @api.exception_handler(UserError)
    async def explain(request: Request, error: UserError) -> JSONResponse:
        return JSONResponse(
            {"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 422
        )

    @api.exception_handler(RequestValidationError)
    async def refuse(request: Request, invalid: RequestValidationError) -> JSONResponse:
        content_type = request.headers.get("content-type", "")
        detail = describe_invalid(invalid.errors()).replace("body.", "")
        if invalid.errors()[0]["type"] == "json_invalid" or "json" not in content_type:
            detail = "Send valid JSON, with the header Content-Type: application/json."
        return JSONResponse({"detail": detail}, 422)

    return api
