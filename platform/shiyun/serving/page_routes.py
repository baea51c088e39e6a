"""The web page, and what a rater's link opens."""

from pathlib import Path as FilePath
from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import FileResponse

from shiyun.studies import store
from shiyun.studies.designs import Answer
from shiyun.studies.store import Work

PAGE = FilePath(__file__).with_name("page")

# Nothing runs or loads but our own files, and a rater's link is not passed on or kept.
_PRIVATE = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def page_routes() -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/")
    @routes.get("/rate/{token}")
    def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=_PRIVATE)

    @routes.get("/rate/{token}/work")
    def work(token: str, response: Response) -> Work:
        response.headers.update(_PRIVATE)
        return store.work_of(token)

    @routes.put("/rate/{token}/answers/{position}", status_code=204)
    def answer(token: str, position: Annotated[int, Path(ge=0, lt=2**31)], given: Answer) -> None:
        store.record(token, position, given)

    return routes
