"""What users wait for at the command line and in Python."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.race import Figures, Row, Setting, alone, seconds
from benchmarks.stack import own_home, services, shiyun
from shiyun.core.tables import write_csv
from shiyun.core.task import Worker
from shiyun.corpora.free_verse import general_verse
from shiyun.corpora.prose import starter_prose
from shiyun.corpora.tang_song import tang_song
from shiyun.quatrain.task import TASK
from shiyun.text.forms import lines_of, punctuate

TEXT = "雨停了，月亮从山后升起来，照着空无一人的小桥。"
PARAGRAPHS, ANSWERS = 10_000, 100_000


def measure(setting: Setting) -> Iterator[Row]:
    model = ("--model", setting.quatrain_folder)
    for work, arguments, library, target in (
        ("shiyun --help", ["--help"], "typer", 3),
        ("shiyun write", ["write", TEXT, *model], "torch", 1.5),
    ):
        ours, bare = Figures(), Figures()
        for _ in range(setting.repeats):
            ours.values.append(seconds(partial(shiyun, *arguments)))
            command = [sys.executable, "-c", f"import {library}"]
            bare.values.append(seconds(partial(subprocess.run, command, check=True)))
        yield Row(f"{work}, seconds", f"import {library}", ours, bare, target, at_most=True)

    writer, paragraphs = TASK.load(setting.quatrain_folder), _paragraphs()
    for count in (1, 256):
        times = (seconds(partial(writer.write_all, paragraphs[:count])) for _ in range(4))
        yield Row(f"write_all in Python, {count}, seconds", None, Figures(list(times)[1:]))

    with own_home() as home:
        yield _once("data fetch, from the downloaded files", partial(shiyun, "data", "fetch"))
        yield _once("data fetch, cached", partial(shiyun, "data", "fetch"))
        yield _once("evaluate, 250 pairs", partial(shiyun, "evaluate", *model))
        file = _lines(home / "score.txt", tang_song().quatrains.kept[:PARAGRAPHS])
        yield _once(f"score, {PARAGRAPHS:,} poems", partial(shiyun, "score", file, "--json"))
        file = _lines(home / "verse.jsonl", [json.dumps({"poem": p.text}) for p in general_verse()])
        yield _once("imagery, 1,008 poems", partial(shiyun, "imagery", file))
        file = _lines(home / "prose.txt", paragraphs)
        yield _once(
            f"write --file, {PARAGRAPHS:,}", partial(shiyun, "write", "--file", file, *model)
        )
        shiyun("study", "import", "large", _answers(home / "answers.csv"), "--design", "pairwise")
        yield _once(
            f"study report, {ANSWERS:,} answers", partial(shiyun, "study", "report", "large")
        )
        yield _once("up, and down again", _up_and_down)
        usual, large = (alone(partial(_get_ready, _poems(home, n))) for n in (100_000, 1_000_000))
        work = "from a file of a million poems to a model of one step, seconds"
        yield Row(work, "100,000", large, usual, 10, at_most=True)


def _get_ready(poems: Path) -> None:
    config = TASK.config.resolve({"data.poems": poems, "train.steps": 1, "train.warm_share": 1})
    with TemporaryDirectory() as folder:
        TASK.train(config, TASK.prepare(config), Path(folder, "model"), Worker())


def _once(work: str, run: Callable[[], object]) -> Row:
    return Row(f"{work}, seconds", None, Figures([seconds(run)]))


def _up_and_down() -> None:
    with services():
        pass


def _lines(file: Path, lines: list[str]) -> Path:
    file.write_text("\n".join(lines), encoding="utf-8")
    return file


def _paragraphs() -> list[str]:
    random, clauses = Random(0), lines_of("".join(starter_prose().kept))
    return ["，".join(random.choices(clauses, k=random.randint(3, 10))) for _ in range(PARAGRAPHS)]


def _poems(folder: Path, count: int) -> Path:
    """Real lines, rotated, in new combinations."""
    random, lines = Random(0), lines_of("".join(tang_song().quatrains.kept))
    lines = [line[n:] + line[:n] for line in lines if len(line) == 7 for n in range(7)]
    poems = [punctuate("".join(random.choices(lines, k=4))) for _ in range(count)]
    return _lines(folder / f"{count}.txt", poems)


def _answers(file: Path) -> Path:
    random = Random(0)
    rows = [
        (f"rater {rater}", f"system {a}", f"诗 {a} {item}", f"system {b}", f"诗 {b} {item}", choice)
        for rater in range(ANSWERS // 500)
        for item in range(500)
        for (a, b), choice in [(random.sample(range(4), 2), random.choice(["a", "b", "tie"]))]
    ]
    write_csv(file, [("rater", "system", "poem", "system_b", "poem_b", "choice"), *rows])
    return file
