"""The only place for Ray Train, Ray Tune and the local head."""

from shiyun.core.environment import stay_local

stay_local()
