import csv
import io
import json
from pathlib import Path

import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from shiyun.core.errors import UserError
from shiyun.corpora.cleaning import cut_evenly
from shiyun.corpora.records import SUFFIXES
from shiyun.corpora.user_files import READERS, read_pairs, read_poems, read_prose

POEMS = [
    "床前明月光，疑是地上霜。举头望明月，低头思故乡。",
    "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。",
    "远上寒山石径斜，白云生处有人家。停车坐爱枫林晚，霜叶红于二月花。",
]
PLAIN = "\n".join(POEMS)
HALF_WIDTH = PLAIN.replace("，", ",").replace("。", ".")
BY_LINE = "\n\n".join(poem.replace("，", "\n").replace("。", "\n").strip() for poem in POEMS)

SAVED = {
    "plain.txt": PLAIN.encode(),
    "bom.txt": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "gbk.txt": PLAIN.encode("gbk"),
    "utf16.txt": PLAIN.encode("utf-16"),
    "half-width.txt": HALF_WIDTH.encode(),
    "by-line.txt": BY_LINE.encode(),
    "by-couplet.txt": PLAIN.replace("。", "。\n").encode(),
    "titled.csv": ("唐诗选\n\n作者,正文\n" + "".join(f"某,{poem}\n,\n" for poem in POEMS)).encode(
        "gbk"
    ),
    "semicolons.csv": ("n; Poem\n" + "".join(f"1;{poem}\n" for poem in POEMS)).encode(),
    "excel.txt": ("作者\t正文\r\n" + "".join(f"某\t{poem}\r\n" for poem in POEMS)).encode("utf-16"),
    "rows.jsonl": "\n\n".join(json.dumps({"TEXT": poem}) for poem in POEMS).encode(),
    "source.json": json.dumps([{"paragraphs": poem.split("。")} for poem in POEMS]).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(name, tmp_path):
    (tmp_path / name).write_bytes(SAVED[name])
    poems = read_poems(tmp_path / name)
    assert (poems.kept, poems.dropped) == (POEMS, {})


def test_a_folder_is_read_whole(tmp_path):
    for number, poem in enumerate(BY_LINE.split("\n\n")):
        (tmp_path / f"{number}.txt").write_text(poem, encoding="utf-8")
    assert read_poems(tmp_path).kept == POEMS


def test_check_counts_every_dropped_row(tmp_path, cli):
    dirt = [
        "床前明月光，疑是地上霜。舉頭望明月，低頭思故鄉。",
        POEMS[1].replace("山", "□"),
        POEMS[1] + "（一作某）",
        POEMS[0] + POEMS[1],
        POEMS[1].replace("山", ""),
    ]
    (tmp_path / "p.txt").write_text("\n".join(POEMS + dirt), encoding="utf-8")
    reasons = ["repeated", "with a lost character", "with editorial brackets"]
    reasons += ["not of four lines", "not five or seven to a line"]
    assert cli("data", "check", tmp_path / "p.txt", "--kind", "poems", "--json").json == [
        {"kept": 3, "dropped": dict.fromkeys(reasons, 1)}
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"poem": "x", "vernacular": "y"}\n{oops', "line 2 is not valid JSON"),
        ("a.jsonl", '{"poem": "x"}', "line 1 has no 'vernacular' field"),
        ("a.jsonl", '{"poem": 5, "vernacular": "y"}', "line 1: 'poem' must be text"),
        ("a.csv", "a,b\n1,2", "no header row that names vernacular and poem"),
        ("a.csv", "译文,原文\n天亮了,鸟叫了,春眠不觉晓", "line 2 has more cells"),
        ("a.txt", "春眠不觉晓", "no header row that names"),
    ],
)
def test_a_faulty_file_is_named_with_its_line(name, content, message, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        read_pairs(tmp_path / name)


def test_long_prose_is_cut_at_sentence_ends_and_loses_nothing(tmp_path):
    text = "".join(f"第{n}天早上，我沿着河走了很远的路。" for n in "一二三四五六七八九十甲乙")
    (tmp_path / "prose.txt").write_text(text, encoding="utf-8")
    pieces = read_prose(tmp_path / "prose.txt").kept
    assert "".join(pieces) == text
    assert [(len(piece), piece[-1]) for piece in pieces] == [(68, "。")] * 3
    assert cut_evenly("山" * 200, 50) == ["山" * 50] * 4


def test_a_dataset_is_read_by_its_name_or_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    dataset = Dataset.from_dict({"Poem": POEMS})
    dataset.save_to_disk(tmp_path / "saved")
    dataset.to_parquet(tmp_path / "tang/train.parquet")
    assert read_poems(tmp_path / "saved").kept == POEMS
    assert read_poems(Path(f"hf:{tmp_path}/tang")).kept == POEMS
    assert [poem.text for poem in READERS["style"](tmp_path / "saved").kept] == POEMS
    with pytest.raises(UserError, match="Unknown split"):
        read_poems(Path(f"hf:{tmp_path}/tang:test"))


@given(
    poems=st.lists(st.sampled_from(POEMS), min_size=1, unique=True),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "gbk", "utf-16"]),
    delimiter=st.sampled_from(",\t;"),
    ending=st.sampled_from(["\n", "\r\n"]),
    header=st.sampled_from(["poem", "POEM", " 正文 ", "Text", "詩句"]),
    title=st.sampled_from([[], ["唐诗选"]]),
    marks=st.sampled_from(["，。", ",.", "\n\n"]),
)
def test_any_mix_of_ways_to_save_a_table_reads_alike(
    tmp_path_factory, poems, encoding, delimiter, ending, header, title, marks
):
    text, typed = io.StringIO(), str.maketrans("，。", marks)
    rows = [title, ["作者", header], *(["某", poem.translate(typed)] for poem in poems), ["", ""]]
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    file = tmp_path_factory.mktemp("tables") / "诗 歌.csv"
    file.write_bytes(text.getvalue().encode(encoding))
    assert read_poems(file).kept == poems


PIECES = [*POEMS, *'{}[]",:\n\t\0', '"poem"', "poem", "vernacular", "chosen", "null", "1", "PK"]


@given(
    content=st.binary()
    | st.lists(st.sampled_from(PIECES)).map(lambda each: "".join(each).encode()),
    suffix=st.sampled_from(SUFFIXES),
)
def test_any_bytes_are_read_or_refused_with_the_files_name(tmp_path_factory, content, suffix):
    file = tmp_path_factory.mktemp("bytes") / f"mine{suffix}"
    file.write_bytes(content)
    for read in READERS.values():
        try:
            assert all(read(file).kept)
        except UserError as error:
            assert file.name in str(error)
