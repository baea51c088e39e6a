"""Each fast path agrees with the plain one. A tensor on `meta` has no values to wait for."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import cpu_graph
import toy
from shiyun.core.task import Worker
from shiyun.quatrain import layers, products
from shiyun.quatrain.batches import Batches
from shiyun.quatrain.graphs import Graphs
from shiyun.quatrain.learner import Learner
from shiyun.quatrain.losses import Losses
from shiyun.quatrain.sampling import LONGEST_PROSE, translate_ids
from shiyun.quatrain.task import TASK
from shiyun.quatrain.training import Steps

CORPUS = toy.corpus()
POEMS = [pair.poem for pair in CORPUS.valid if pair.form == "qijue"]
CHANCES = torch.rand(len(POEMS), LONGEST_PROSE, generator=torch.Generator().manual_seed(0))
WAYS = [(POEMS, ("qijue", "prose"), [CHANCES]), (CORPUS.prose[:5], ("prose", "qijue"), [])]
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def backward(learner, config, step):
    losses = Losses(learner, Batches(config, CORPUS), config, Worker())
    terms = (losses.warm_start(step) | losses.paper(step)).values()
    return [learner.practise(each, weight) for weight, exercises in terms for each in exercises]


def trained_learner(folder, config, device):
    learner = Learner.start(config, CORPUS, device)
    learner.model.load_state_dict(TASK.load(folder, device).trained.model.state_dict())
    return learner


@pytest.mark.parametrize("device", DEVICES)
def test_compiled_layers_give_the_same_gradients(good_folder, device):
    """On a CPU the graphs are traced and run as they are, which needs no C++ compiler."""
    gradients, graphs = [], torch._dynamo.utils.counters["stats"]["unique_graphs"]
    for compiled in (False, True):
        config = toy.config(**{"train.compile": compiled, "alpha2": 0, "alpha3": 0})
        learner = trained_learner(good_folder, config, device)
        with torch.compiler.set_stance(force_backend="aot_eager" if device == "cpu" else None):
            backward(learner, config, 8)
        gradients.append([part.grad for part in learner.model.parameters()])
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] > graphs
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_attention_by_products_is_torchs_own():
    torch.manual_seed(0)
    queries, keys, values = (torch.randn(3, 2, count, 8) for count in (4, 6, 6))
    mask = layers.attention_mask(torch.ones(4, 6, dtype=torch.bool).tril(2), torch.float32)
    fused = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
    attended = layers._attend(queries, keys, values, mask)
    torch.testing.assert_close(attended, fused.transpose(1, 2).flatten(2))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_onednn_writes_the_same_poems(good_folder, monkeypatch):
    writer = TASK.load(good_folder, "cpu")

    def written(onednn):
        monkeypatch.setattr(products, "_HAS_WIDE_ONEDNN", onednn)
        with torch.profiler.profile() as profile:
            found = [(each.poem, each.score) for each in writer.write_all(CORPUS.prose[:2])]
        assert any("_linear_pointwise" in event.key for event in profile.key_averages()) == onednn
        return found

    monkeypatch.setattr(products, "_FEWEST_FOR_ONEDNN", 0)
    assert written(True) == [(poem, pytest.approx(s, abs=0.02)) for poem, s in written(False)]


@pytest.mark.parametrize(("texts", "kinds", "chances"), WAYS)
def test_keeping_the_rows_that_have_ended_changes_no_text(writer, texts, kinds, chances):
    model, codec = writer.trained.model, writer.trained.codec
    ids = codec.inputs(codec.readable(texts, kinds[0]))
    kept, dropped = (
        codec.texts(translate_ids(model, codec, kinds, ids, *chances, drop_ended=drop), kinds[1])
        for drop in (False, True)
    )
    assert kept == dropped


@contextmanager
def copies_from_the_host():
    """Whether each of them would block."""
    blocking = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            result = operation(*arguments, **options or {})
            if (
                operation is torch.ops.aten._to_copy.default
                and result.is_meta != arguments[0].is_meta
            ):
                blocking.append(not options.get("non_blocking"))
            return result

    with Watch():
        yield blocking


@pytest.fixture
def valueless(monkeypatch):
    learner = Learner.start(toy.config(), CORPUS, "cpu")
    learner.model.to("meta")
    # Autocast does not know this device.
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *device: False)
    monkeypatch.setattr(Learner, "lowered", nullcontext)
    return learner


def test_a_teacher_forced_step_never_waits_for_its_device(valueless):
    with copies_from_the_host() as blocking:
        backward(valueless, toy.config(alpha2=0, alpha3=0), 8)
    assert blocking and not any(blocking)


def test_a_translation_to_be_recorded_needs_nothing_from_the_host(valueless, monkeypatch):
    monkeypatch.setattr("shiyun.quatrain.sampling.LONGEST_PROSE", 5)
    model, codec = valueless.model, valueless.codec
    work = partial(translate_ids, model, codec, ids=model.send(codec.inputs(POEMS)))
    chances = model.send(CHANCES)
    with torch.inference_mode(), copies_from_the_host() as blocking:
        work(("qijue", "prose"), chances=chances, drop_ended=False)
        work(("prose", "wujue"), drop_ended=False)
    assert not blocking
    with pytest.raises((NotImplementedError, RuntimeError), match="nonzero"):
        work(("qijue", "prose"), chances=chances)


@pytest.fixture(params=DEVICES)
def graphed_learner(request, good_folder, monkeypatch):
    def start(config):
        learner = trained_learner(good_folder, config, request.param)
        if request.param == "cpu":
            cpu_graph.stand_in(monkeypatch)
        learner.graphs = Graphs(learner.model)
        return learner

    return start


@pytest.mark.parametrize(("texts", "kinds", "chances"), WAYS)
def test_a_graph_translates_alike_as_the_weights_change(graphed_learner, texts, kinds, chances):
    graphed, before = graphed_learner(toy.config()), None
    plain = replace(graphed, graphs=None)
    for _ in range(2):
        written = graphed.translate(texts, kinds, *chances)
        assert written == plain.translate(texts, kinds, *chances)
        assert before != written[::-1]
        before, texts = written, texts[::-1]
        graphed.model.embedding.weight.data.mul_(0.1)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("auto", 0.05)])
def test_graphs_give_the_same_gradients_as_the_weights_change(
    graphed_learner, precision, tolerance
):
    """Step 8 also trains the reverse model, and step 1 must leave that without gradients."""
    config = toy.config(**{"train.precision": precision, "train.steps": 12, "train.warm_share": 0})
    graphed = graphed_learner(config)
    losses = Losses(graphed, Batches(config, CORPUS), config, Worker())
    for terms in [losses.warm_start(8) | losses.paper(8), losses.warm_start(1)] * 2:
        found = []
        for learner in (graphed, replace(graphed, graphs=None)):
            learner.model.zero_grad()
            each = [learner.practise(e, weight) for weight, many in terms.values() for e in many]
            gradients = [part.grad for part in learner.model.parameters() if part.grad is not None]
            found.append((torch.stack(each), torch.cat([part.flatten() for part in gradients])))
        for fast, plain in zip(*found, strict=True):
            assert (fast - plain).norm() < tolerance * plain.norm()
        for part in graphed.model.parameters():
            part.data.mul_(0.8)


@needs_gpu
def test_a_warm_start_step_never_waits_for_the_gpu():
    config = toy.config(**{"train.steps": 40, "train.warm_share": 1, "train.precision": "auto"})
    learner = Learner.start(config, CORPUS, "cuda")
    learner.graphs = Graphs(learner.model)
    steps = Steps(learner, config, CORPUS, Worker(device="cuda"))
    try:
        for mode in ("default", "error"):  # the first pass records the graphs
            torch.cuda.set_sync_debug_mode(mode)
            learner.step = 0
            for _ in range(16):
                steps.take()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert steps.metrics()["loss/expansion"] > 0
