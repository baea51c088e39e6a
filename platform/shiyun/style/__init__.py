"""The style task: a pretrained model learns a poetic style, by SFT and then DPO."""

from shiyun.core.environment import stay_local

stay_local()
