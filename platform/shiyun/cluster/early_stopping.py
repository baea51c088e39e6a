"""Stopping the trials that are clearly losing, and only those."""

from typing import Any

from ray.tune.schedulers import FIFOScheduler

from shiyun.core.task import Report

# Half of training, then a perplexity over a fifth higher than the best trial's at that step.
GRACE, MARGIN = 0.5, 0.2


class StopClearLosers(FIFOScheduler):
    """ASHA and the median rule stop a fixed share of trials, even when the trials are tied."""

    def __init__(self) -> None:
        super().__init__()
        self._best_loss: dict[tuple[int, float], float] = {}

    def is_clear_loser(self, report: Report) -> bool:
        loss = report.metrics.get("valid/loss")
        if loss is None:
            return False
        # Only trials at the same point of the same schedule compare fairly.
        point = report.step, report.done
        best = self._best_loss[point] = min(loss, self._best_loss.get(point, loss))
        return GRACE <= report.done < 1 and loss > best + MARGIN

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        losing = "report" in result and self.is_clear_loser(result["report"])
        return self.STOP if losing else self.CONTINUE
