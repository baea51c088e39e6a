"""A sweep: trials, a report that ranks them, and a winner for the registry."""

from dataclasses import dataclass
from pathlib import Path
from shutil import copytree

from shiyun.core.files import atomically, report_folder
from shiyun.tracking.ranking_report import Ranking
from shiyun.workflows.plan import Plan
from shiyun.workflows.promote import Promotion
from shiyun.workflows.recording import submit
from shiyun.workflows.sweep_report import rank_arms, write_report
from shiyun.workflows.trials import trained


@dataclass(frozen=True)
class SweepResult:
    run_id: str
    page: str
    ranking: Ranking
    report: Path
    promotion: Promotion | None


def sweep(plan: Plan, title: str | None = None) -> SweepResult:
    """Named arms are a comparison: each runs to its end, and none challenges the champion."""
    selecting, title = not plan.question.arms, title or f"sweep {' '.join(plan.space)}".strip()
    with trained(plan, title, stop_early=selecting) as trials:
        parent, ranking, promotion = trials.workspace.run, rank_arms(trials), None
        report = write_report(trials, ranking, title)
        sound = trials.sound(ranking.winner)
        best = max(sound, key=trials.merit)
        parent.tag("winner", best)
        parent.log_scorecard("valid", sound[best].scores.valid)
        if selecting:
            config = trials.configs[ranking.winner][best]
            promotion = submit(trials.runs[best], config, sound[best], plan.options.out)
            parent.tag("promotion", str(promotion))
        folder = report_folder(plan.options.report, "-".join(title.split()[:3]))
        with atomically(folder) as draft:
            copytree(report, draft)
        return SweepResult(parent.id, parent.page, ranking, folder, promotion)
