"""Exporting a run."""

from pathlib import Path

from shiyun.core.files import report_folder
from shiyun.tracking.export import export_run, find_run


def export_report(wanted: str, out: Path | None) -> tuple[str, Path]:
    run = find_run(wanted)
    folder = report_folder(out, f"run-{run.info.run_id[:8]}")
    export_run(run, folder)
    return run.info.run_id, folder
