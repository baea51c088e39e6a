import os
from statistics import fmean

import pytest

import toy
from shiyun.core.errors import UserError
from shiyun.corpora.cleaning import Pair
from shiyun.corpora.splits import verse_lines
from shiyun.quatrain.config import Data
from shiyun.quatrain.data import prepare_corpus
from shiyun.text.forms import form_of
from shiyun.text.prosody import keeps_tones, rhymes

USERS_MIRROR = os.environ.get("SHIYUN_MIRROR", "")


def saved(path, texts):
    path.write_text("\n".join(texts), encoding="utf-8")
    return path


def test_the_real_corpus_is_clean_and_its_splits_do_not_leak(request, monkeypatch, tmp_path):
    # Kept between runs, as this downloads the Tang and Song poems.
    monkeypatch.setenv("SHIYUN_HOME", str(request.config.cache.mkdir("shiyun")))
    monkeypatch.setenv("SHIYUN_MIRROR", USERS_MIRROR)
    corpus = prepare_corpus(Data(regulated=True, exclude=toy.ROOT / "tests/data/poems.txt"))
    assert len(set(corpus.poems)) == len(corpus.poems) > 90_000
    assert len(corpus.halves) > 150_000
    assert min(len(corpus.valid), len(corpus.test)) > 240
    assert {form_of(poem) for poem in corpus.verse} == {"qijue", "wujue"}
    held_out = verse_lines([pair.poem for pair in corpus.valid + corpus.test] + toy.CLASSICS)
    assert held_out.isdisjoint(verse_lines(corpus.verse))
    assert set("".join(corpus.poems)).isdisjoint("疎簷劒隠鴈徧風雲□")
    tang = [poem for poem in corpus.poems[:9000] if form_of(poem) == "qijue"]
    assert fmean(map(rhymes, tang)) > 0.94
    assert 0.75 < fmean(map(keeps_tones, tang)) < 0.85


def test_one_shared_line_keeps_a_text_out_in_any_script(tmp_path):
    poems = toy.poems(40)
    tested, validated = Pair("一段白话。", poems[1]), Pair("另一段白话。", poems[2])
    borrowers = [poems[1][:8] + poems[3][8:], "举头望明月，" + poems[4][6:]]
    prose = ["他念着举头望明月就睡着了。", "他什么也没有念就睡着了。"]
    corpus = prepare_corpus(
        Data(
            poems=saved(tmp_path / "poems.txt", poems + borrowers),
            prose=saved(tmp_path / "prose.txt", prose),
            exclude=saved(tmp_path / "exclude.txt", ["舉頭望明月"]),
            test=toy.write_pairs(tmp_path / "test.jsonl", [tested]),
            valid=toy.write_pairs(tmp_path / "valid.jsonl", [validated, tested]),
        )
    )
    assert list(corpus.poems) == [poems[0], *poems[3:]]
    assert (corpus.prose, corpus.valid, corpus.test) == (prose[1:], [validated], [tested])


def test_without_pairs_the_same_poems_are_held_out_in_any_order(tmp_path):
    poems = toy.poems(200)
    forward, backward = (
        prepare_corpus(Data(poems=saved(tmp_path / "poems.txt", order)))
        for order in (poems, poems[::-1])
    )
    assert forward.valid == backward.valid
    assert (len(forward.valid), len(forward.poems)) == (10, 190)


@pytest.mark.parametrize("key", ["poems", "exclude"])
def test_a_file_with_nothing_usable_is_an_error(key, tmp_path):
    with pytest.raises(UserError, match=r"nothing\.txt"):
        prepare_corpus(Data(**{key: saved(tmp_path / "nothing.txt", ["hello"])}))
