"""A study's report, in a folder and in MLflow."""

from pathlib import Path

from shiyun.core.files import atomically, report_folder
from shiyun.studies import store
from shiyun.studies.report import StudyReport
from shiyun.tracking.runs import add_to_run, metric_name, tracked_run


def report_study(name: str, out: Path | None) -> tuple[StudyReport, Path]:
    """It is a run in the first judged model's experiment. Each model's own run gets its figures."""
    study, folder = store.read(name), report_folder(out, f"study-{name}")
    report = StudyReport.of(study)
    with atomically(folder) as draft:
        report.write(draft)
    if study.votes:
        experiment = next(iter(study.runs), "studies").partition("@")[0]
        params = {"study": name, "design": study.design.name, "answers": len(study.votes)}
        with tracked_run(experiment, f"study {name}", params, {}) as run:
            run.describe(report.markdown())
            run.log_folder(folder, "study")
            for system, row in report.estimates().items():
                figures = {measure: estimate.value for measure, estimate in row.items()}
                run.log_metrics({metric_name(system, key): figures[key] for key in figures})
                if system in study.runs:
                    named = {metric_name("study", name, key): figures[key] for key in figures}
                    add_to_run(study.runs[system], named, len(study.votes))
    return report, folder
