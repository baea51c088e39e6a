"""The models that a replica holds, kept in step with the registry."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

from shiyun.core.errors import ModelNotFoundError
from shiyun.tasks import open_model
from shiyun.tracking import registry

POLL_SECONDS = 0.5
MOST_HELD = 8

logger = logging.getLogger("ray.serve")


class ModelShelf:
    """A request never waits for the registry once its model is here, even while MLflow is away."""

    def __init__(self, default: str) -> None:
        self._default = default
        self._held: dict[str, Any] = {}
        self._changing = threading.Lock()
        self._last_problem = ""
        self._refresh_all()
        threading.Thread(target=self._follow, daemon=True).start()

    def held(self, reference: str) -> Any | None:
        return self._held.get(reference)

    def versions(self) -> dict[str, str]:
        return {reference: model.name for reference, model in self._held.copy().items()}

    def refresh(self, reference: str) -> Any:
        """The model that `reference` names now. If that does not load, the old one stays."""
        with self._changing:
            version = registry.resolve(reference)
            model = next((each for each in self._held.values() if each.name == str(version)), None)
            if model is None:
                model = open_model(registry.fetch(version))
                model.name = str(version)
            self._held[reference] = model
            if len(self._held) > MOST_HELD:
                del self._held[next(each for each in self._held if each != self._default)]
            return model

    def _follow(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            self._refresh_all()

    def _refresh_all(self) -> None:
        for reference in {self._default, *self._held.copy()}:
            try:
                with suppress(ModelNotFoundError):
                    self.refresh(reference)
            except Exception as error:
                if str(error) != self._last_problem:
                    logger.warning("Could not refresh %s: %s", reference, error)
                self._last_problem = str(error)
