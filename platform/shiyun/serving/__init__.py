"""The HTTP service, on Ray Serve."""

from shiyun.core.environment import stay_local

stay_local()
