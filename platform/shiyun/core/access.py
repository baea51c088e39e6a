"""Tokens: Ray's, and the one that the HTTP service asks of other machines."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

from shiyun.core.files import state_folder


def service_token() -> str:
    """SHIYUN_TOKEN, or else one that is made on first use and kept."""
    return os.environ.get("SHIYUN_TOKEN") or kept_token(state_folder("services") / "token")


def kept_token(file: Path) -> str:
    with FileLock(state_folder("locks") / "token.lock"):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        if not file.read_text().strip():
            file.write_text(secrets.token_hex(32))
        return file.read_text().strip()
