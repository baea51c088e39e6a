"""The token that the HTTP service asks of other machines."""

import os
import secrets

from filelock import FileLock

from shiyun.core.files import state_folder


def service_token() -> str:
    """SHIYUN_TOKEN, or else one that is made on first use and kept."""
    if chosen := os.environ.get("SHIYUN_TOKEN"):
        return chosen
    file = state_folder("services") / "token"
    with FileLock(state_folder("locks") / "token.lock"):
        file.touch(mode=0o600)
        if not file.read_text().strip():
            file.write_text(secrets.token_urlsafe(24))
        return file.read_text().strip()
