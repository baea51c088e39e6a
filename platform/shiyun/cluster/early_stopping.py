"""Stopping the trials that are losing."""

from typing import Any, Literal

from ray.tune.schedulers import ASHAScheduler, FIFOScheduler

from shiyun.core.task import Report

Stopping = Literal["never", "clear losers", "asha"]

LOSS = "valid/loss"
# Half of training, then a perplexity over a fifth higher than the best trial's at that step.
GRACE, MARGIN = 0.5, 0.2


def scheduler(stopping: Stopping) -> FIFOScheduler:
    return {"never": FIFOScheduler, "clear losers": StopClearLosers, "asha": Halving}[stopping]()


class StopClearLosers(FIFOScheduler):
    """For a grid. ASHA stops a fixed share of the trials, even when they are tied."""

    def __init__(self) -> None:
        super().__init__()
        self._best_loss: dict[tuple[int, float], float] = {}

    def is_clear_loser(self, report: Report) -> bool:
        loss = report.metrics.get(LOSS)
        if loss is None:
            return False
        # Only trials at the same point of the same schedule compare fairly.
        point = report.step, report.done
        best = self._best_loss[point] = min(loss, self._best_loss.get(point, loss))
        return GRACE <= report.done < 1 and loss > best + MARGIN

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        losing = "report" in result and self.is_clear_loser(result["report"])
        return self.STOP if losing else self.CONTINUE


class Halving(ASHAScheduler):
    """For a search. The worse half stops a quarter of the way, and again at half way."""

    def __init__(self) -> None:
        super().__init__("percent", LOSS, "min", max_t=100, grace_period=25, reduction_factor=2)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        report = result.get("report")
        if report is None or LOSS not in report.metrics or report.done == 1:
            return self.CONTINUE
        measured = {"percent": 100 * report.done, LOSS: report.metrics[LOSS]}
        return str(super().on_trial_result(tune_controller, trial, measured))
