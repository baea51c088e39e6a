"""The clever paths against the plain ones."""

import math

import pytest
import torch

import toy
from shiyun.corpora.cleaning import Pair
from shiyun.quatrain.codec import Codec, language_of
from shiyun.quatrain.guide import Brief, Lore
from shiyun.quatrain.likelihood import loss_per_character
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.model import Translator
from shiyun.quatrain.sampling import translate
from shiyun.quatrain.search import search
from shiyun.quatrain.vocabulary import Vocabulary
from shiyun.text.forms import form_of

SCHEMAS = ["none", "2-2-3", "2-3-2", "3-2-2"]
PROSE = [toy.TEXT, "春风吹绿了江南的山，山山水水。"]
POEMS = {"qijue": toy.CLASSICS[8:10], "wujue": toy.CLASSICS[:2], "prose": PROSE}
VOCABULARY = Vocabulary.count(toy.CLASSICS, PROSE, 1000)
LORE = Lore(VOCABULARY, Memory.of(toy.CLASSICS, [], PROSE))


def random_model(scale=0.25, **settings):
    """Every weight is random, so that no path is hidden by starting at zero."""
    torch.manual_seed(0)
    model = Translator(toy.config(**settings).model, VOCABULARY).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=scale)
    if model.verse.head.pair_prior:
        columns = torch.from_numpy(LORE.columns("".join(toy.CLASSICS)))
        model.verse.head.pair_prior.count(columns)
    return model


def scores_of(model, codec, sources, texts, kind):
    source = model.encode(codec.inputs(sources), "prose")
    return model.score(source, codec.targets(texts, kind), codec.layout(kind))


@pytest.mark.parametrize(
    ("additions", "layers"), [(True, "transformer"), (False, "transformer"), (False, "lstm")]
)
@pytest.mark.parametrize(
    ("schema", "kind"), [*((s, "qijue") for s in SCHEMAS), ("2-2-3", "wujue"), ("none", "prose")]
)
def test_cached_decoding_equals_uncached(schema, kind, additions, layers):
    model = random_model(
        **{"model.copy_head": additions, "model.pair_prior": additions, "model.layers": layers}
    )
    codec = Codec(VOCABULARY, schema, backwards=additions)
    targets = codec.targets(POEMS[kind], kind)
    uncached = scores_of(model, codec, PROSE, POEMS[kind], kind)
    first_id = model.side(language_of(kind)).head.ids.start
    with torch.no_grad():
        source = model.encode(codec.inputs(PROSE), "prose")
        for place in range(targets.size(1)):
            cached = model.predict(source, targets[:, None, :place], codec.layout(kind))[:, 0]
            assert torch.allclose(cached.logsumexp(-1), torch.zeros(2), atol=1e-4)
            for row in targets[:, place].nonzero()[:, 0]:
                chosen = cached[row, targets[row, place] - first_id]
                assert float(chosen) == pytest.approx(float(uncached[row, place]), abs=1e-4)


@pytest.mark.parametrize("layers", ["transformer", "lstm"])
def test_a_longer_neighbour_in_the_batch_changes_nothing(layers):
    model, codec = random_model(**{"model.layers": layers}), Codec(VOCABULARY, "2-2-3", True)
    together = scores_of(model, codec, PROSE, POEMS["qijue"], "qijue")[1]
    alone = scores_of(model, codec, PROSE[1:], POEMS["qijue"][1:], "qijue")[0]
    assert torch.allclose(together, alone, atol=1e-4)


@pytest.mark.parametrize(
    ("backwards", "opening", "places"),
    [
        (False, "^白日··依山尽···，黄河··入海流···。欲穷··", [0, 1, 4, 5, 6, 11]),
        (True, "^···尽山依··日白，···流海入··河黄。···目", [3, 4, 5, 8, 9, 14]),
    ],
)
def test_the_decoder_reads_the_padded_poem(backwards, opening, places):
    codec = Codec(VOCABULARY, "2-2-3", backwards)
    targets = codec.targets(toy.CLASSICS[1:2], "wujue")
    inputs, predicting = codec.verse["wujue"].teacher_forcing(targets)
    assert VOCABULARY.decode(inputs)[0].startswith(opening)
    assert predicting[:6].tolist() == places
    assert codec.texts(targets, "wujue") == toy.CLASSICS[1:2]


def test_reading_back_never_loops():
    model = random_model(scale=0, **{"model.copy_head": False})
    model.prose.head.bias.data[20:40] = torch.linspace(9, 8, 20)
    (text,) = translate(
        model, Codec(VOCABULARY, "none", True), toy.CLASSICS[:1], ("wujue", "prose")
    )
    runs = [text[start : start + 3] for start in range(len(text) - 2)]
    assert len(set(runs)) == len(runs) > 50


def test_dropping_finished_rows_changes_no_translation():
    model, codec = random_model(), Codec(VOCABULARY, "2-2-3", True)
    model.prose.head.bias.data[0] += 11
    poems, kinds = toy.CLASSICS[8:], ("qijue", "prose")
    chances = torch.rand(len(poems), 96, generator=torch.Generator().manual_seed(0))
    together = translate(model, codec, poems, kinds, chances)
    assert len(set(map(len, together))) > 2
    for row, poem in enumerate(poems):
        assert translate(model, codec, [poem], kinds, chances[row : row + 1]) == [together[row]]


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_beam_of_one_is_greedy_and_a_beam_knows_its_likelihoods(schema):
    model, codec = random_model(), Codec(VOCABULARY, schema, True)
    briefs = [Brief(text) for text in PROSE]
    greedy = translate(model, codec, PROSE, ("prose", "qijue"))
    assert [found[0].poem for found in search(model, codec, LORE, briefs, beam=1)] == greedy
    for text, found in zip(PROSE, search(model, codec, LORE, briefs, beam=5), strict=True):
        poems = [each.poem for each in found]
        assert len(set(poems)) == 5
        rescored = scores_of(model, codec, [text] * 5, poems, "qijue").sum(1).tolist()
        assert [each.score for each in found] == pytest.approx(rescored, abs=1e-3)


@pytest.mark.parametrize("form", ["qijue", "wujue"])
@pytest.mark.parametrize("liking_for_unknown", [0, 50])
def test_even_a_flat_or_perverse_model_writes_the_form(form, liking_for_unknown):
    model = random_model(scale=0)
    model.verse.head.bias.data[0] = liking_for_unknown
    (found,) = search(model, Codec(VOCABULARY, "2-2-3", True), LORE, [Brief("鑫？！，", form)])
    assert {form_of(each.poem) for each in found} == {form}


@pytest.mark.parametrize("schema", ["none", "2-2-3"])
def test_perplexity_counts_han_characters_only(schema):
    flat, codec = (
        random_model(scale=0, **{"model.copy_head": False}),
        Codec(VOCABULARY, schema, True),
    )
    choices = math.log(len(VOCABULARY.verse) + 1)
    known, unknown = toy.CLASSICS[0], toy.CLASSICS[0].replace("床", "鑫")
    assert loss_per_character(flat, codec, [Pair(toy.TEXT, known)]) == pytest.approx(choices)
    expected = choices + math.log(20_000) / 20
    assert loss_per_character(flat, codec, [Pair(toy.TEXT, unknown)]) == pytest.approx(expected)


@pytest.mark.parametrize("shared", [0, 1, 2])
def test_only_the_shared_layers_serve_both_languages(shared):
    model, codec = random_model(**{"model.shared_layers": shared}), Codec(VOCABULARY, "none", True)

    def layers_used(kind):
        model.zero_grad()
        source = model.encode(codec.inputs(POEMS[kind]), language_of(kind))
        model.score(source, codec.targets(POEMS[kind], kind), codec.layout(kind)).sum().backward()
        used = (name for name, each in model.named_parameters() if each.grad is not None)
        return {name for name in used if name.endswith("feed_forward.1.weight")}

    verse, prose = layers_used("qijue"), layers_used("prose")
    assert (len(verse), len(prose), len(verse & prose)) == (4, 4, 2 * shared)
