"""The HTTP service under stress, on loopback.

    python -m benchmarks.stress [MODEL]

64 clients send 10,000 requests, a tenth of them bad, while the champion is changed back and forth.
Then 1,000 clients come at once, which is more than may wait.
"""

import json
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from typing import Any

import numpy as np
import psutil
import requests

from benchmarks.stack import own_home, post_all, register, services
from shiyun.corpora.prose import starter_prose
from shiyun.tasks import open_model
from shiyun.tracking import registry
from shiyun.workflows.loading import locate_model

REQUESTS, CLIENTS, PARTS, FLOOD = 10_000, 64, 5, 1000
SECONDS_BETWEEN_CHANGES = 10

_BAD = [{"text": None}, {"text": ""}, {"text": "hello"}, {"text": "山" * 5001}, [], {"txt": "山"}]


def replica_megabytes(home: str) -> list[int]:
    return [
        each.memory_info().rss >> 20
        for each in psutil.process_iter(["cmdline", "environ"])
        if "ServeReplica" in "".join(each.info["cmdline"] or ())
        and (each.info["environ"] or {}).get("SHIYUN_HOME") == home
    ]


def change_champions(done: threading.Event) -> int:
    changes = 0
    while not done.wait(SECONDS_BETWEEN_CHANGES):
        changes += 1
        if changes % 2:
            registry.roll_back("quatrain")
        else:
            registry.crown(registry.resolve("quatrain@2"))
    return changes


def main(model: str = "quatrain@champion") -> None:
    folder, texts = locate_model(model)[1], starter_prose().kept[:200]
    expected = {each.text: each.poem for each in open_model(folder).write_all(texts)}
    good, bad = cycle({"text": text} for text in texts), cycle(_BAD)
    bodies: list[Any] = [next(good if number % 10 else bad) for number in range(REQUESTS)]
    replies, memory, done = [], [], threading.Event()
    with own_home() as home, ThreadPoolExecutor() as pool:
        for _ in range(2):
            register(folder)
        with services() as url:
            url, started = f"{url}/v1/quatrains", time.perf_counter()
            changes = pool.submit(change_champions, done)
            try:
                for part in np.array_split(np.arange(REQUESTS), PARTS):
                    replies += post_all(url, [bodies[number] for number in part], CLIENTS)
                    memory.append(replica_megabytes(str(home)))
            finally:
                done.set()
            elapsed = time.perf_counter() - started
            flood = pool.submit(post_all, url, list(islice(good, FLOOD)), FLOOD)
            retry_after = set()
            while not flood.done():
                retry_after.add(requests.post(url, json=bodies[0]).headers.get("Retry-After"))
            memory.append(replica_megabytes(str(home)))
    answered = [(body, r) for body, r in zip(bodies, replies, strict=True) if r.status == 200]
    result = {
        "statuses": Counter(reply.status for reply in replies),
        "own_poem": sum(reply.body["poem"] == expected[body["text"]] for body, reply in answered),
        "by_model": Counter(reply.body["model"] for _, reply in answered),
        "champion_changes": changes.result(),
        "requests_a_second": round(REQUESTS / elapsed, 1),
        "p50_p99_seconds": np.percentile([r.seconds for _, r in answered], [50, 99])
        .round(2)
        .tolist(),
        "replica_megabytes": memory,
        "flood": Counter(reply.status for reply in flood.result()),
        "retry_after": sorted(filter(None, retry_after)),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
