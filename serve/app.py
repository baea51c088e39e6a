"""The entry point that config.yaml names."""

from shiyun.serving.application import build

__all__ = ["build"]
