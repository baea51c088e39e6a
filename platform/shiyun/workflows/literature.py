"""Quatrains from other forms of literature (the paper's section 4.5), ready for a human study."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from shiyun.core.config import Settings
from shiyun.core.errors import UserError
from shiyun.core.files import atomically, report_folder
from shiyun.corpora.literature import literature_samples
from shiyun.quatrain.literature_report import POEMS, write_literature_report
from shiyun.tracking.runs import metric_name, tracked_run
from shiyun.workflows.loading import load_model
from shiyun.workflows.train import train


@dataclass(frozen=True)
class LiteratureResult:
    run_id: str
    folder: Path
    markdown: str


def from_literature(
    model: str | None, settings: Settings, out: Path | None, resume: bool
) -> LiteratureResult:
    """With settings a model is trained for it. Without, it is `model`, or else the champion."""
    if model and settings:
        raise UserError("Give either --model, or settings to train one with.")
    folder, samples = report_folder(out, "literature-forms"), literature_samples()
    if settings:
        model = train("quatrain", settings, resume=resume).promotion.model
    writer = load_model(model or "quatrain@champion", "quatrain")
    study = (
        f"shiyun study create forms --design quatrain --poems {shlex.quote(str(folder / POEMS))}"
    )
    with atomically(folder) as draft:
        markdown, measures = write_literature_report(writer, samples, study, draft)
    experiment = writer.name.partition("@")[0] if "@" in writer.name else "quatrain"
    with tracked_run(experiment, "literature forms", {"model": writer.name}, {}) as run:
        run.describe(markdown)
        run.log_folder(folder, "report")
        for form, figures in measures.items():
            run.log_metrics({metric_name(form, name): figures[name] for name in figures})
        return LiteratureResult(run.id, folder, markdown)
