"""Measurements that are too slow, or too dependent on the machine, to be tests."""

import shiyun  # noqa: F401  (it sets up torch's threads, for the peers too)
