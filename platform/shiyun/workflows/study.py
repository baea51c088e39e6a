"""Making a human study, reporting on it, and moving its answers out and in."""

from collections.abc import Sequence
from pathlib import Path

from shiyun.core.errors import UserError
from shiyun.core.files import atomically, report_folder
from shiyun.studies import exchange, store
from shiyun.studies.arrangement import items_of
from shiyun.studies.designs import DESIGNS, HUMAN
from shiyun.studies.store import Rater

MOST_RATERS = 1000


def create_study(
    name: str,
    design: str,
    *,
    models: Sequence[str] = (),
    poems: Sequence[str] = (),
    human: Path | None = None,
    inputs: Path | None = None,
    raters: Sequence[str] = ("5",),
    count: int = 20,
    seed: int = 0,
    note: str = "",
) -> None:
    # Imported late, because reporting and exporting need no torch.
    from shiyun.tracking import registry
    from shiyun.workflows.loading import load_model
    from shiyun.workflows.study_entries import gather_entries

    store.require_new(name)
    people = _raters(raters)
    files = [(HUMAN, human)] if human else []
    files += [_labelled(argument) for argument in poems]
    loaded = [load_model(model) for model in models]
    systems = [*(system for system, _ in files), *(model.name for model in loaded)]
    if not systems:
        raise UserError("A study needs poems. Give --model, --poems or --human.")
    if twice := [system for system in systems if systems.count(system) > 1]:
        raise UserError(f"Two systems are called {twice[0]}. Name a file with --poems NAME=FILE.")
    entries = gather_entries(DESIGNS[design], dict(files), loaded, inputs, count, seed)
    registered = [model.name for model in loaded if not Path(model.name).expanduser().is_dir()]
    runs = {model: registry.run_of(registry.resolve(model)) for model in registered}
    store.create(name, DESIGNS[design], note, items_of(DESIGNS[design], entries), people, runs)


def links(name: str) -> list[dict[str, str]]:
    from shiyun.workflows.services import address_for_raters

    address = address_for_raters()
    return [
        {"rater": rater.name, "group": rater.group, "link": f"{address}/rate/{rater.token}"}
        for rater in store.read(name).raters
        if rater.token
    ]


def export_study(name: str, out: Path | None) -> list[Path]:
    study, folder = store.read(name), report_folder(out, f"answers-{name}")
    with atomically(folder) as draft:
        draft.mkdir()
        exchange.write_answers(study, draft / "answers.csv")
        if lines := exchange.preference_lines(study):
            (draft / "preferences.jsonl").write_text("".join(lines), encoding="utf-8")
    return sorted(folder.iterdir())


def import_answers(name: str, file: Path, design: str | None) -> dict[str, int]:
    known = store.designs().get(name) or design
    if known is None:
        raise UserError(f"There is no study {name}. Give --design to make it.")
    if design not in (None, known):
        raise UserError(f"Study {name} has the design {known}.")
    votes = exchange.read_answers(file, DESIGNS[known])
    added = store.add_votes(name, DESIGNS[known], votes)
    return {"added": added, "already_there": len(votes) - added}


def _labelled(argument: str) -> tuple[str, Path]:
    label, equals, file = argument.partition("=")
    if equals and label and not Path(argument).exists():
        return label, Path(file).expanduser()
    return Path(argument).absolute().stem, Path(argument)


def _raters(arguments: Sequence[str]) -> list[Rater]:
    """Each is a count or a name, with any group after a colon: 15:expert."""
    raters: list[Rater] = []
    for argument in arguments:
        who, _, group = (part.strip() for part in argument.replace("：", ":").partition(":"))
        count = int(who) if who.isdecimal() else 1
        if len(raters) + count > MOST_RATERS:
            raise UserError(f"A study has at most {MOST_RATERS} raters.")
        for _ in range(count):
            raters.append(Rater(f"rater-{len(raters) + 1}" if who.isdecimal() else who, group))
    names = {rater.name for rater in raters}
    if not raters or "" in names or len(names) < len(raters):
        raise UserError("Give --raters a count, or each rater a name of their own.")
    return raters
