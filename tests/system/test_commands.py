"""The commands that need no Ray."""

import os
import socket
import subprocess
import sys

import pytest

import toy
from shiyun.text.forms import form_of
from toy import TEXT


def test_write_is_the_same_in_any_process_and_loads_no_ray_or_mlflow(good_folder, writer):
    command = [sys.executable, "-X", "importtime", "-m", "shiyun", "write", TEXT, "--seed", "7"]
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    ran = subprocess.run(
        [*command, "--model", good_folder], env=environment, capture_output=True, text=True
    )
    assert ran.stdout == writer.write(TEXT, seed=7).poem + "\n"
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "torch" in imported and not imported & {"ray", "mlflow"}


def test_write_gives_a_line_for_each_paragraph_of_a_file(cli, good_folder, tmp_path):
    texts = [TEXT, "你什么时候回来？我很想你！"]
    (tmp_path / "段落.txt").write_bytes("\r\n\r\n".join(texts).encode("gbk"))
    rows = cli(
        "write",
        "--file",
        tmp_path / "段落.txt",
        "--form",
        "wujue",
        "--model",
        good_folder,
        "--json",
    ).json
    assert [(row["text"], form_of(row["poem"])) for row in rows] == [
        (text, "wujue") for text in texts
    ]


def test_write_takes_every_option_that_python_does(cli, good_folder, writer):
    flags = ["-n", 2, "--keep", "3：__明月", "--acrostic", "江", "--rhyme", "寒", "--explain"]
    (row,) = cli(
        "write", TEXT, *flags, "--rhyme-book", "xinyun", "--model", good_folder, "--json"
    ).json
    options = {"keep": {3: "__明月"}, "acrostic": "江", "rhyme": "寒", "rhyme_book": "xinyun"}
    assert row == writer.write(TEXT, candidates=2, explain=True, **options).model_dump()
    assert "Read back" in cli("write", TEXT, "--explain", "--model", good_folder).out


def test_evaluate_gives_baselines_and_owns_up_to_seen_poems(cli, good_folder, tmp_path):
    file = toy.write_pairs(tmp_path / "pairs.jsonl", toy.pairs(3, seed=0) + toy.pairs(5, seed=9))
    (result,) = cli("evaluate", "--model", good_folder, "--pairs", file, "--plain", "--json").json
    assert (result["pairs"], result["seen_in_training"], result["form"]) == (8, 3, 1)
    assert result["poets"]["bleu"] == pytest.approx(100)
    assert result["bleu"] > result["baselines"]["copy"]["bleu"] > 0
    assert result["perplexity"] > 1 and result["bleu_han"] > 0
    assert (
        "3 pairs" in cli("evaluate", "--model", good_folder, "--pairs", file, "--form", "wujue").out
    )


def test_score_checks_anyones_poems(cli):
    file = toy.ROOT / "tests/data/poems.txt"
    rows = cli("score", file, "--json").json
    assert [row["poem"] for row in rows] == toy.CLASSICS
    assert (rows[1]["marks"][1], rows[1]["faults"]) == ("平平仄仄平", [])
    assert "✗ line" in cli("score", file).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["write", ""], "text: is empty"),
        (["write", "hello 123"], "text: has no Chinese"),
        (["write", "山" * 5001], "at most 5000"),
        (["write"], "Give a paragraph"),
        (["write", TEXT], "`shiyun train quatrain` makes one"),
        (["write", TEXT, "--model", "no/such/folder"], "neither a model folder"),
        (["write", TEXT, "--form", "sonnet"], "form: Input should be 'qijue' or 'wujue'"),
        (["write", "--file", "missing.txt"], "no file missing.txt"),
        (["train", "quatrain", "pading=none"], "Did you mean 'padding'?"),
        (["compose"], "`shiyun train style` makes one"),
        (["train", "style", "model.base=./no-such-folder"], "Could not open the model"),
        (["train", "style", "preferences=study:none"], "There is no study none"),
        (["train", "sonnet"], "The tasks are: quatrain"),
        (["train", "quatrain", "--out", toy.ROOT], "already exists"),
        (["quickstart", "padding=none"], "searches padding"),
        (["models", "rollback"], "no model named quatrain"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_one_message(cli, home, arguments, message):
    ran = cli(*arguments)
    assert message in ran.error and "\n" not in ran.error and ran.out == ""
    assert not list(home.glob("services/*.log"))


def test_a_bad_paragraph_is_named_before_anything_is_written(cli, good_folder, tmp_path):
    (tmp_path / "in.txt").write_text(f"{TEXT}\nhello\n", encoding="utf-8")
    ran = cli("write", "--file", tmp_path / "in.txt", "--model", good_folder)
    assert "in.txt, line 2: text: has no Chinese" in ran.error and ran.out == ""


def test_a_port_in_use_starts_nothing(cli, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in cli("up", "--port", port).error
    assert list((home / "services").iterdir()) == []
    assert cli("down").out == "Nothing was running.\n"
