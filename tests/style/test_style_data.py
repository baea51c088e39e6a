import json
import math

import numpy as np
import pytest
from datasets import Dataset, load_from_disk
from openpyxl import Workbook

import toy_style
from shiyun.corpora.free_verse import Poem, read_free_verse, romanian
from shiyun.corpora.preferences import read_preferences
from shiyun.corpora.themes import THEMES
from shiyun.scoring.imagery import coincidence
from shiyun.scoring.likeness import likeness
from shiyun.scoring.recital import Runs
from shiyun.scoring.repetition import distinct_across, distinct_within
from shiyun.style.data import LONGEST_PART, StyleCorpus
from shiyun.style.judge import Judge
from shiyun.style.prompts import Prompt, understand
from shiyun.style.task import TASK
from shiyun.text.images import lexicon
from shiyun.text.words import general_frequency

ONE, TWO = "风吹过森林，\n“你来了？”\n\n月亮落下……", "河水流向远方。\n我在岸边等你"
NIGHT = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("秋天的森林", Prompt(subject="秋天的森林")),
        ("写月夜", Prompt(subject="月夜")),
        ("请写一首关于故乡的诗。", Prompt(subject="故乡")),
        ("写一首罗马尼亚风格的哲理诗", Prompt("philosophical")),
        ("写一首罗马尼亚风格的爱情诗，题为《湖》。", Prompt("love", "湖")),
        ("以黄昏为题，写一首田园诗", Prompt("pastoral", "黄昏")),
        ("月亮升起来了,", Prompt(opening="月亮升起来了，")),
        ("写下你的名字，\n在沙滩上", Prompt(opening="写下你的名字，\n在沙滩上")),
        ("", Prompt()),
    ],
)
def test_free_text_is_understood(text, expected):
    assert understand(text, THEMES) == expected


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.txt", f"{ONE}\n---\n{TWO}", "utf-8"),
        ("a.txt", f"{ONE}\n\n\n{TWO}\n".replace("\n", "\r\n"), "gbk"),
        ("a.txt", f"《林》\n{ONE}\n\n# 河\n{TWO}", "utf-16"),
        ("a.txt", f'林\n\n風吹過森林, \n"你來了?"\n\n月亮落下...\n\n\n河\n\n{TWO}', "utf-8-sig"),
        ("a.csv", f'我的诗\n标题,正文\n林,"{ONE}"\n\n河,"{TWO}"\n', "gbk"),
        ("a.json", json.dumps([{"Text": ONE}, {"paragraphs": TWO.split("\n")}]), "utf-8"),
    ],
)
def test_poems_are_the_same_however_they_were_saved(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert [poem.text for poem in read_free_verse(tmp_path / name).kept] == [ONE, TWO]


def test_in_a_folder_a_file_is_a_poem_and_a_subfolder_a_theme(tmp_path):
    (tmp_path / "爱情诗").mkdir()
    (tmp_path / "爱情诗/林中.txt").write_text(ONE, encoding="utf-8")
    (tmp_path / "2.txt").write_text(TWO, encoding="utf-8")
    (tmp_path / "notes.txt").write_text("to do")
    cleaned = read_free_verse(tmp_path)
    assert [(p.text, p.title, p.theme) for p in cleaned.kept] == [
        (TWO, "", ""),
        (ONE, "林中", "love"),
    ]
    assert cleaned.dropped == {"with no Chinese": 1}


def test_held_out_poems_and_their_versions_stay_out_and_long_poems_stay_whole(
    bert_folder, tmp_path
):
    long = "\n\n".join(poem.text for poem in romanian()[100:105])
    rows = [*toy_style.rows(), {"poem": long, "split": "train"}, {"poem": NIGHT, "split": "test"}]
    rows += [
        {"poem": "题记\n" + NIGHT.replace("，", "\n"), "split": "train"},
        {"poem": TWO, "split": "valid"},
    ]
    file = toy_style.write_rows(tmp_path / "own.jsonl", rows)
    corpus = TASK.prepare(TASK.config.resolve({"model.base": str(bert_folder), "data.poems": file}))
    assert (corpus.valid, corpus.test) == ([Poem(TWO)], [Poem(NIGHT)])
    parts = [poem.text for poem in corpus.train[40:]]
    assert "".join("".join(parts).split()) == "".join(long.split())
    assert max(map(len, parts)) <= LONGEST_PART < len(long)


def test_rankings_and_conversations_become_pairs(tmp_path, cli):
    def turn(text):
        return [{"role": "user", "content": text}]

    file = toy_style.write_rows(
        tmp_path / "votes.jsonl",
        [
            {"prompt": "月", "ranking": ["甲", ["乙", "丙"], "丁"]},
            {"prompt": turn("风"), "chosen": turn("戊"), "rejected": turn("己")},
            {"prompt": "月", "ranking": [["甲", "乙"]]},
            {"prompt": "月", "chosen": "甲", "rejected": " "},
        ],
    )
    found = [each.prompt + each.chosen + each.rejected for each in read_preferences(file).kept]
    assert found == ["月甲乙", "月甲丙", "月甲丁", "月乙丁", "月丙丁", "风戊己"]
    check = ("data", "check", file, "--kind", "preferences", "--json")
    assert cli(*check).json == [{"kept": 6, "dropped": {"tied": 1, "empty": 1}}]
    toy_style.write_rows(file, [{"prompt": "月", "chosen": "甲"}])
    assert "line 1 is not a preference" in cli(*check).error


def test_the_dataset_has_table_1_and_tags_that_cover_the_text(cli, tmp_path):
    (found,) = cli("data", "describe", "--out", tmp_path / "set", "--json").json
    assert (found["poems"], list(found["themes"])) == (328, list(THEMES))
    assert found["themes"]["love"] == 77 and found["splits"] == {
        "train": 258,
        "valid": 20,
        "test": 50,
    }
    dataset = load_from_disk(tmp_path / "set")
    classes = dataset.features["tags"].feature
    assert classes.num_classes == 22 and all(
        "".join(row["words"]) == row["text"] for row in dataset
    )
    tags = dict(zip(dataset[0]["words"], classes.int2str(dataset[0]["tags"]), strict=True))
    assert (tags["浓雾"], tags["融化"], tags["他"], tags["\n"]) == (
        "noun",
        "verb",
        "pronoun",
        "symbol",
    )


def test_images_come_from_the_lexicon_and_not_the_stop_list():
    assert len(lexicon().images) >= 1000
    text = "枞树林中，明天的月儿照着山路。夜里，花开了，他花费心思，想着美丽的世界和多依娜。"
    assert lexicon().images_in(text) == ["枞树", "森林", "月亮", "路", "夜", "花"]
    assert lexicon(("多依娜 -月亮", "花/世界")).images_in(text) == [
        "枞树",
        "森林",
        "路",
        "夜",
        "花",
        "花",
        "多依娜",
    ]


def test_coincidence_by_hand():
    falling = np.arange(100, 0, -1.0)
    assert coincidence(falling, falling).tolist() == [100] * 5
    # Moved by five places, the two tops differ in five images.
    assert coincidence(np.roll(falling, 5), falling) == pytest.approx([50, 75, 250 / 3, 87.5, 90])
    # Twenty images tie for ten places, so each holds half of one.
    assert coincidence(np.array([1.0] * 20 + [0] * 80), falling)[:3] == pytest.approx(
        [50, 100, 200 / 3]
    )


def test_imagery_sets_anyones_poems_beside_as_many_real_ones(cli, tmp_path):
    same = toy_style.write_rows(
        tmp_path / "a.jsonl", [{"poem": poem.text} for poem in romanian()[:40]]
    )
    (tmp_path / "b.txt").write_text("地铁和电梯，汽车和霓虹。", encoding="utf-8")
    (found,) = cli(
        "imagery", same, "--reference", same, "--contrast", tmp_path / "b.txt", "--json"
    ).json
    assert set(found["coincidence"].values()) == {100} and set(
        found["contrast"]["coincidence"].values()
    ) == {0}
    assert found["real"]["poems"] == 20 and 0 < found["real"]["coincidence"]["30"] < 100
    assert "地铁" in (tmp_path / found["plots"][1]).read_text("utf-8")
    assert cli("imagery", same, "--json").json[0]["real"]["poems"] == 40


def test_the_style_score_by_hand():
    known = math.log((1 + 0.5 / general_frequency("月亮")) / 2)
    assert likeness(["月亮，电脑，月亮"], ["月亮，森林"]) == pytest.approx(
        [50 * (known + math.log(0.5))]
    )
    assert likeness(["月亮，电脑"], ["月亮，森林"], without=lexicon()) == pytest.approx(
        [100 * math.log(0.5)]
    )


def test_repetition_and_recital():
    assert distinct_within(["山山山山山\n" * 4]) == 1 / 16
    assert distinct_within([NIGHT]) == 15 / 16 and distinct_within(["无边落木萧萧下"]) == 1
    assert distinct_across(["一二三", "一二三"], ["一二三四五六七"]) == 2 / 4
    runs = Runs.of([NIGHT])
    assert runs.found_in("啊，前明月光\n疑是地上霜！举头望") and not runs.found_in(
        "前明月光疑是地上霜举头"
    )


def test_the_judge_likes_images_and_bars_loops_and_recital():
    train = romanian()[:60]
    judge = Judge(StyleCorpus(train, [], [], [], [], [], [], {}, ()))
    passages = [
        "月亮照着森林和眼泪",
        "这个问题没有办法",
        "问题问题问题问题问题",
        train[0].text,
        "……",
    ]
    images, plain, loop, recited, empty = judge.scores(passages, [""] * 5, [0] * 5)
    listed, fluent = judge.scores(
        ["月亮森林眼泪太阳花风", "月亮和风照着我的心"], ["", ""], [-5, -3]
    )
    assert fluent > listed
    assert images > plain > loop > recited == empty == -math.inf


def test_workbooks_and_parquet_are_read_like_any_table(tmp_path, cli):
    workbook = Workbook()
    workbook.active.append(["说明"])
    sheet = workbook.create_sheet("诗")
    for row in (["我的诗"], [], ["标题", "正文"], [1, ONE], [], [None, TWO]):
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    Dataset.from_dict({"title": ["1", None], "text": [ONE, TWO]}).to_parquet(tmp_path / "a.parquet")
    for file in (tmp_path / "a.xlsx", tmp_path / "a.parquet"):
        assert [(p.title, p.text) for p in read_free_verse(file).kept] == [("1", ONE), ("", TWO)]
        file.write_text("poem")
        assert "is not a" in cli("data", "check", file, "--kind", "style").error
