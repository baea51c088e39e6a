"""Studies from the command line, against the real store."""

import csv
import json
import sqlite3
from pathlib import Path

import pytest

import toy
from shiyun.core.errors import NotFoundError, UserError
from shiyun.studies import store
from shiyun.studies.designs import Answer
from shiyun.text.forms import form_of
from toy_style import write_rows


@pytest.fixture
def create(cli, tmp_path):
    def poems(system, words):
        rows = [
            {"prompt": f"题{n}", "title": "秘密", "poem": f"={words}第{n}首"} for n in range(12)
        ]
        return write_rows(tmp_path / f"{system}.jsonl", rows)

    def run(name, design, *more):
        files = ("--human", poems("poet", "明月松间"), "--poems", poems("robot", "清泉石上"))
        (made,) = cli("study", "create", name, "--design", design, *files, *more, "--json").json
        return [row["link"].rpartition("/")[2] for row in made["raters"]]

    return run


def answer_all(token, **more):
    """Always in favour of the poet."""
    work = store.work_of(token)
    for position, question in enumerate(work.questions):
        poets = "明月" in question.poems[0]
        ratings = {aspect.name: 5 if poets else 2 for aspect in work.design.aspects}
        choice = "ba"[poets] if work.design.choices else None
        store.record(token, position, Answer(choice=choice, ratings=ratings, **more))


def test_each_rater_has_their_own_order_and_sides_and_learns_no_more(create):
    works = [store.work_of(token) for token in create("blind", "pairwise", "--raters", "6")]
    assert len({tuple(q.prompt for q in work.questions) for work in works}) == 6
    assert {"明月" in q.poems[0] for work in works for q in work.questions} == {True, False}
    sent = works[0].model_dump_json()
    assert not any(secret in sent for secret in ("human", "poet", "robot", "秘密", "blind"))
    assert store.work_of(create("guess", "turing")[0]).questions[0].prompt == ""


def test_an_answer_counts_once_can_be_corrected_and_is_the_raters_own(create):
    mine, theirs = create("s", "pairwise", "--raters", "张三:expert", "--raters", "1:amateur")
    for choice in ("a", "a", "tie"):
        store.record(mine, 3, Answer(choice=choice))
    assert [(v.rater, v.group, v.answer.choice) for v in store.read("s").votes] == [
        ("张三", "expert", "tie")
    ]
    assert not any(question.answer for question in store.work_of(theirs).questions)
    for token, position in ((mine, 12), (mine[:-1], 0)):
        with pytest.raises(NotFoundError):
            store.record(token, position, Answer(choice="a"))
    with pytest.raises(UserError, match="choice: must be"):
        store.record(mine, 3, Answer(ratings={"fluency": 3}))


@pytest.mark.parametrize("design", ["pairwise", "quatrain", "style", "turing"])
def test_answers_survive_a_spreadsheet_and_none_is_a_formula(create, cli, tmp_path, design):
    tokens = create("s", design, "--raters", "@甲", "--raters", "-乙")
    for token, comment in zip(tokens, ["=HYPERLINK(1)", '\'引\n号, "好"'], strict=True):
        answer_all(token, comment=comment)
    assert not cli("study", "export", "s", "--out", tmp_path / "out").error
    file = tmp_path / "out/answers.csv"
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    with file.open(encoding="utf-8-sig", newline="") as stream:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(stream) for cell in row)

    file.write_bytes(file.read_text("utf-8-sig").encode("gbk"))
    count = len(store.read("s").votes)
    assert (
        cli("study", "import", "copy", file, "--design", design, "--json").json[0]["added"] == count
    )
    assert cli("study", "import", "s", file, "--json").json == [
        {"added": 0, "already_there": count}
    ]
    assert store.read("copy").votes == store.read("s").votes

    pairs = tmp_path / "out/preferences.jsonl"
    rows = list(map(json.loads, pairs.read_text("utf-8").splitlines())) if pairs.exists() else []
    assert len(rows) == (0 if design == "turing" else 24)
    assert all("明月" in row["chosen"] and row["source"] == "study:s" for row in rows)


def test_a_bad_import_names_its_line_and_adds_nothing(cli, tmp_path):
    file = tmp_path / "in.csv"
    for last, message in (
        ("乙,m,诗二,6", "line 3: fluency: '6'"),
        ("甲,m,诗一,2", "line 3: 甲 has already"),
    ):
        file.write_text(f"Rater,system,poem,流畅\n甲,m,诗一,4\n{last}\n", encoding="utf-8")
        assert message in cli("study", "import", "s", file, "--design", "quatrain").error
    assert store.designs() == {}


def test_a_model_writes_beside_each_poet_in_the_same_form_and_setting(cli, good_folder, tmp_path):
    pairs = [pair._replace(poem=pair.poem.replace("。", "！")) for pair in toy.pairs(8, seed=5)]
    file = toy.write_pairs(tmp_path / "pairs.jsonl", pairs)
    more = ("--model", good_folder, "--human", file, "--count", 6)
    assert not cli("study", "create", "s", "--design", "turing", *more).error
    questions = store.work_of(store.read("s").raters[0].token).questions
    assert len(questions) == 6
    for one, other in (question.poems for question in questions):
        assert form_of(one) == form_of(other) and one[-1] == other[-1] == "。"
    assert "already a study" in cli("study", "create", "s", *more).error
    assert (
        "needs --human" in cli("study", "create", "t", "--design", "turing", "--poems", file).error
    )


def test_schema_1_opens_and_a_newer_one_is_refused(home, cli):
    (home / "studies").mkdir(parents=True)
    database = sqlite3.connect(home / "studies/studies.db")
    database.executescript((Path(toy.ROOT) / "tests/data/studies-1.sql").read_text("utf-8"))
    (vote,) = store.read("sample").votes
    assert (vote.a.system, vote.b.poem, vote.answer.choice) == ("human", "清泉石上流", "a")
    assert store.work_of("token").questions[0].answer.comment == "好"
    database.execute("PRAGMA user_version = 2")
    database.close()
    assert "Upgrade Shiyun" in cli("study", "list").error
