"""The wall time of a command, and the peak memory of all that it starts.

    python benchmarks/footprint.py scripts/quickstart

Memory is the summed proportional set size (Linux), which counts a shared page once.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil

SAMPLE_SECONDS = 2


def memory_of_descendants() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def main(*command: str) -> None:
    started, peak = time.monotonic(), 0
    process = subprocess.Popen(command)
    while process.returncode is None:
        peak = max(peak, memory_of_descendants())
        with suppress(subprocess.TimeoutExpired):
            process.wait(SAMPLE_SECONDS)
    seconds = round(time.monotonic() - started)
    print(json.dumps({"seconds": seconds, "peak_gb": round(peak / 1e9, 2)}))
    sys.exit(process.returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
