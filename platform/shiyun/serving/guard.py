"""Who may use the service: anyone on this machine, raters by their links, and others by token."""

import secrets
from base64 import b64decode
from contextlib import suppress
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from shiyun.core.access import service_token

OPEN_TO_ALL = ("/rate/", "/page/")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._token = app, service_token().encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and _is_from_another_site(scope):
            app = JSONResponse({"detail": "Another site's page may not use this service."}, 403)
        elif scope["type"] == "http" and not self._admits(scope):
            app = JSONResponse(
                {"detail": "From another machine, give the token that `shiyun token` prints."},
                401,
                {"WWW-Authenticate": 'Basic realm="Shiyun: any name, and the token as password"'},
            )
        await app(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        return (
            scope["path"].startswith(OPEN_TO_ALL)
            or _is_local(scope, headers)
            or secrets.compare_digest(_offered(headers), self._token)
        )


def _is_from_another_site(scope: Scope) -> bool:
    """A link may be followed from anywhere. Browsers say where any other request comes from."""
    headers = Headers(scope=scope)
    if scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document":
        return False
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    hosts = (headers.get(name) for name in ("host", "x-forwarded-host"))
    return "origin" in headers and headers["origin"].partition("://")[2] not in hosts


def _is_local(scope: Scope, headers: Headers) -> bool:
    """A proxy relays from loopback, and so does a web page whose name is made to point here."""
    host = headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    client = (scope.get("client") or [""])[0]
    proxied = any(header in headers for header in _PROXY_HEADERS)
    return _is_loopback(client) and (name == "localhost" or _is_loopback(name)) and not proxied


def _is_loopback(address: str) -> bool:
    with suppress(ValueError):
        return ip_address(address.removeprefix("::ffff:")).is_loopback
    return False


def _offered(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credentials).partition(b":")[2]
    return credentials.encode()
