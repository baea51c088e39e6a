"""The models that a replica holds, kept in step with the registry."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

from shiyun.core.errors import NotFoundError
from shiyun.tasks import open_model
from shiyun.tracking import registry

POLL_SECONDS = 0.5
MOST_HELD = 4  # of each task

logger = logging.getLogger("ray.serve")


class ModelShelf:
    """A request never waits for the registry once its model is here, even while MLflow is away."""

    def __init__(self, defaults: dict[str, str]) -> None:
        self.defaults = defaults
        self._held: dict[str, dict[str, Any]] = {task: {} for task in defaults}
        self._changing = {task: threading.Lock() for task in defaults}
        self._last_problem: dict[str, str] = defaultdict(str)
        for task in defaults:
            self._refresh_all(task)
            threading.Thread(target=self._follow, args=[task], daemon=True).start()

    def held(self, task: str, reference: str) -> Any | None:
        return self._held[task].get(reference)

    def versions(self) -> dict[str, str]:
        return {name: m.name for held in self._held.values() for name, m in held.copy().items()}

    def refresh(self, task: str, reference: str) -> Any:
        """The model that `reference` names now. If that does not load, the old one stays."""
        held = self._held[task]
        with self._changing[task]:
            version = registry.resolve(reference)
            model = next((each for each in held.values() if each.name == str(version)), None)
            held[reference] = model = model or open_model(
                registry.fetch(version), str(version), task
            )
            if len(held) > MOST_HELD:
                del held[next(each for each in held if each != self.defaults[task])]
            return model

    def _follow(self, task: str) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            self._refresh_all(task)

    def _refresh_all(self, task: str) -> None:
        for reference in {self.defaults[task], *self._held[task].copy()}:
            try:
                with suppress(NotFoundError):
                    self.refresh(task, reference)
            except Exception as error:
                if str(error) != self._last_problem[task]:
                    logger.warning("Could not refresh %s: %s", reference, error)
                self._last_problem[task] = str(error)
