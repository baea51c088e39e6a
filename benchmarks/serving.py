"""The HTTP service, against a plain Ray Serve deployment around `generate`."""

from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks import bart
from benchmarks.decoding import positions
from benchmarks.race import Figures, Row, Setting
from benchmarks.stack import own_home, post_all, register, services
from shiyun.cluster.connection import connected
from shiyun.corpora.prose import starter_prose
from shiyun.quatrain.search import BEAM
from shiyun.quatrain.task import TASK

CLIENTS = 32
_REQUESTS = {"/v1/quatrains": 256, "/plain": 48}


class Plain:
    def __init__(self, folder: Path) -> None:
        trained = TASK.load(folder).trained
        self.vocabulary, self.length = trained.codec.vocabulary, positions(trained)
        self.network = bart.bart(trained.model.shape, self.vocabulary).eval()

    async def __call__(self, request: Any) -> dict[str, str]:
        texts = [(await request.json())["text"]]
        return {"poem": bart.write(self.network, self.vocabulary, texts, self.length, BEAM)[0]}


def measure(setting: Setting) -> Iterator[Row]:
    folder, bodies = setting.quatrain_folder, [{"text": text} for text in starter_prose().kept]
    rates, tails = ({route: Figures() for route in _REQUESTS} for _ in range(2))
    with own_home():
        register(folder)
        with services() as url, connected():
            from ray import serve

            # One replica with one thread, as ours has until it scales.
            serve.run(serve.deployment(Plain).bind(folder), name="plain", route_prefix="/plain")
            for route in _REQUESTS:
                post_all(url + route, bodies[:2], CLIENTS)
            alone = [each.seconds for each in post_all(url + "/v1/quatrains", bodies[:16], 1)]
            for _ in range(setting.repeats):
                for route, count in _REQUESTS.items():
                    started = perf_counter()
                    replies = post_all(url + route, bodies[:count], CLIENTS)
                    rates[route].values.append(count / (perf_counter() - started))
                    assert {reply.status for reply in replies} == {200}
                    tails[route].values.append(
                        float(np.percentile([r.seconds for r in replies], 99))
                    )
    peer, (our_rate, rate), (our_tail, tail) = (
        "Serve around generate",
        rates.values(),
        tails.values(),
    )
    yield Row(f"HTTP with {CLIENTS} clients, quatrains a second", peer, our_rate, rate, 3)
    yield Row(f"HTTP with {CLIENTS} clients, p99 seconds", peer, our_tail, tail, 1, at_most=True)
    yield Row("HTTP with one client, seconds", None, Figures(alone))
