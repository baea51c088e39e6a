import json
import math
import shutil
from pathlib import Path
from random import Random

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import toy_style
from shiyun.core.checkpoints import Checkpoints
from shiyun.core.errors import UserError
from shiyun.core.stages import stage_places
from shiyun.core.storage import Place
from shiyun.core.task import Worker
from shiyun.corpora.free_verse import Poem
from shiyun.style import dpo, evaluation, sft, storage
from shiyun.style.base_models import bert_as_writer
from shiyun.style.config import GPU_BASE, StyleConfig
from shiyun.style.language_model import Draw
from shiyun.style.pairs import PairSet
from shiyun.style.prompts import Prompt, text_ids
from shiyun.style.request import Request
from shiyun.style.task import TASK
from shiyun.style.trainers import arguments
from toy_style import Run, plain_log_probability

VERSE = "“你好，”他说——\n‘夜’深了……\n\n第二节：枞树 A1。"


@pytest.fixture(scope="module", params=["bert", "qwen"])
def run(request, bert_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    base = bert_folder if request.param == "bert" else toy_style.tiny_qwen(folder / "base")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHIYUN_HOME", str(folder / "state"))
        return Run(folder / "run", base, **{"dpo.sft_weight": 0})


def first_loss(reports):
    return reports[0].metrics["loss/train"]


def test_dpo_starts_at_ln_2_and_moves(run):
    assert first_loss(run.reports) == pytest.approx(math.log(2), abs=1e-4)
    assert run.composer.trained.card.metrics["kl"] > 0
    assert list(run.composer.trained.card.preferences) == ["automatic"]


@pytest.mark.parametrize("sft_weight", [0, 0.5])
def test_the_loss_is_equation_7_against_the_sft_model(run, sft_weight):
    policy, reference = (
        AutoModelForCausalLM.from_pretrained(f) for f in (run.folder, run.stages["sft"])
    )
    pairs = [pair for pair in PairSet.read(run.stages["pairs"]).pairs if not pair.held_out][:4]
    beta, losses, likelihood = 5.0, [], 0

    for pair in pairs:
        (a, b), (ref_a, ref_b) = (
            [
                plain_log_probability(model, pair.prompt_ids, ids)
                for ids in (pair.chosen_ids, pair.rejected_ids)
            ]
            for model in (policy, reference)
        )
        losses.append(math.log(1 + math.exp(-beta * ((a - ref_a) - (b - ref_b)))))
        likelihood -= a / sum(len(each.chosen_ids) for each in pairs)
    assert abs(sum(losses) / 4 - math.log(2)) > 0.01

    config = StyleConfig.resolve(
        run.config.settings() | {"beta": beta, "dpo.sft_weight": sft_weight}
    )
    model, reports = storage.load(run.folder, "cpu").model, []
    dpo.optimise(model, PairSet(pairs=pairs, dropped={}), config, Worker(reports.append))
    assert first_loss(reports) == pytest.approx(sum(losses) / 4 + sft_weight * likelihood, abs=2e-3)


def test_sft_scores_the_poem_alone_after_the_prompt_that_serving_sends(run):
    model, reports = storage.load(run.folder, "cpu").model, []
    row = sft.example(model, Prompt("love", "月亮"), VERSE)
    served = run.composer.order(Request(prompt="写一首关于月亮的爱情诗")).draw.prompt
    poem = row["input_ids"][len(served) :]
    assert row["input_ids"][: len(served)] == served
    assert row["labels"] == [-100] * len(served) + poem and model.ended(poem)

    expected = -plain_log_probability(model.network, served, poem) / len(poem)
    for module in model.network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    worker = Worker(reports.append)
    sft.supervise(model, [row], arguments(run.config, worker, 1, 1e-3), worker)
    assert first_loss(reports) == pytest.approx(expected, abs=1e-3)


def test_transformers_opens_the_folder_and_verse_survives(run):
    ours = run.composer.trained.model
    tokenizer = AutoTokenizer.from_pretrained(run.folder)
    network = AutoModelForCausalLM.from_pretrained(run.folder)
    for text in (VERSE, "月\n\n亮"):
        assert tokenizer.encode(text, add_special_tokens=False) == text_ids(ours.tokenizer, text)
        assert ours.decode(text_ids(ours.tokenizer, text)) == text
    assert ours.tokenizer.eos_token_id not in text_ids(ours.tokenizer, "[SEP]<|im_end|>")

    prompt = ours.prompt_ids(Prompt("love"))
    barred = list(tokenizer.added_tokens_decoder) + list(
        range(len(tokenizer), network.config.vocab_size)
    )
    greedy = network.generate(
        torch.tensor([prompt]), do_sample=False, max_new_tokens=8, suppress_tokens=barred
    )
    longer = Draw(ours.prompt_ids(Prompt("love", "很长很长的题目")), 1, 3, 1.0, 1.0)
    assert (
        ours.sample([Draw(prompt, 0, 8, 1.0, 1e-9), longer])[0] == greedy[0, len(prompt) :].tolist()
    )


def test_a_seed_gives_its_poem_alone_in_a_batch_and_streamed(run):
    composer = run.composer
    requests = [
        Request(seed=1),
        Request(prompt="月亮升起來了，", seed=2),
        Request(theme="爱情", seed=3),
    ]
    orders = list(map(composer.order, requests))
    batched, streamed = composer.fulfil(orders), list(composer.stream(orders))
    assert batched == [composer.compose(**dict(request)) for request in requests]
    for row, composed in enumerate(batched):
        *pieces, last = (piece for place, piece in streamed if place == row)
        assert last == composed and "".join(pieces) == composed.poem
    assert batched[1].poem.startswith("月亮升起來了，") and batched[2].theme == "love"
    assert len({each.poem for each in composer.compose_many(3, seed=1)}) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"theme": "war"}, "no theme 'war'"),
        ({"prompt": "moon"}, "no Chinese"),
        ({"code": 0}, "0 style codes"),
    ],
)
def test_a_bad_request_is_named(run, options, message):
    with pytest.raises(UserError, match=message):
        run.composer.compose(**options)


def test_perplexity_is_per_character(run):
    model = run.composer.trained.model
    ids = text_ids(model.tokenizer, VERSE, ends=True)
    total = plain_log_probability(model.network, model.prompt_ids(Prompt()), ids)
    assert evaluation.perplexity(model, [Poem(VERSE)]) == pytest.approx(
        math.exp(-total / len(VERSE)), rel=1e-4
    )


def test_a_model_that_loops_or_recites_has_faults(run):
    def faults(poems, recited=False):
        composer = TASK.load(run.folder)
        composer.survey = [
            run.composer.survey[0].model_copy(update={"poem": p, "recited": recited}) for p in poems
        ]
        return " ".join(TASK.faults(composer))

    real = [poem.text for poem in run.corpus.train]
    assert faults(real) == ""
    assert "repeats itself" in faults(["山山山山山\n" * 4])
    assert "repeat each other" in faults([real[0][:12]] * 20)
    assert "recites" in faults(real, recited=True)


def test_overtraining_dpo_is_caught_as_drift(bert_folder, tmp_path):
    run = Run(tmp_path / "run", bert_folder, **{"dpo.learning_rate": 0.1, "dpo.epochs": 3})
    assert any("drifted" in fault for fault in TASK.faults(run.composer))


def test_the_repeat_cost_breaks_a_loop(run):
    model = storage.load(run.folder, "cpu").model
    (word,) = text_ids(model.tokenizer, "的")
    model.network.get_output_embeddings().register_forward_hook(
        lambda module, inputs, logits: logits + 30 * (torch.arange(logits.size(-1)) == word)
    )
    draw = Draw(model.prompt_ids(Prompt()), 0, 6)
    looping, freed = map(model.decode, model.sample([draw, draw._replace(repeat_cost=60)]))
    assert looping == "的" * 6 and freed.startswith("的") and "的的" not in freed


def test_overtraining_makes_a_reciter_that_is_caught(bert_folder, tmp_path):
    few = toy_style.write_rows(tmp_path / "few.jsonl", toy_style.rows(10))
    hard = {
        "sft.epochs": 90,
        "sft.batch": 8,
        "sft.learning_rate": 0.02,
        "sampling.temperature": 0.3,
    }
    run = Run(tmp_path / "run", bert_folder, recipe="sft", **hard, **{"data.poems": few})
    assert any(
        "recites" in fault for fault in TASK.validate(run.composer, run.config, run.corpus).faults
    )
    assert all(each.ended for each in run.composer.survey)


def test_sft_goes_on_from_its_checkpoint_to_the_same_weights(bert_folder, tmp_path):
    run = toy_style.Run(tmp_path, bert_folder, recipe="sft", checkpoint_every=3)
    stage, steps = TASK.stages(run.config, run.corpus)[-1], []

    def fail_once(report):
        steps.append(report.step)
        if steps == [1, 2, 4]:
            raise KeyboardInterrupt

    worker = Worker(fail_once, stages=run.stages, checkpoints=Checkpoints(Place.at(tmp_path / "c")))
    with pytest.raises(KeyboardInterrupt):
        stage.run(run.config, run.corpus, tmp_path / "resumed", worker)
    stage.run(run.config, run.corpus, tmp_path / "resumed", worker)
    assert steps[:4] == [1, 2, 4, 4]
    assert toy_style.distance(tmp_path / "resumed", run.stages["sft"]) == 0


def test_trials_share_only_the_stages_that_their_settings_allow(bert_folder, tmp_path):
    def folders(**changes):
        config = TASK.config.resolve(toy_style.settings(tmp_path, bert_folder, **changes))
        return [
            place for _, place in stage_places("style", TASK.stages(config, TASK.prepare(config)))
        ]

    first = folders()
    other = toy_style.write_rows(tmp_path / "other.jsonl", toy_style.rows(41))
    for changes, shared in [
        ({"beta": 1, "dpo.epochs": 2, "sampling.poems": 9}, 3),
        ({"sampling.temperature": 1.5}, 2),
        ({"sft.epochs": 2}, 1),
        ({"data.poems": other}, 1),
        ({"seed": 1}, 0),
    ]:
        assert [a == b for a, b in zip(first, folders(**changes), strict=True)] == [
            n < shared for n in range(3)
        ]


def test_a_users_pairs_are_counted_and_never_cut(bert_folder, tmp_path):
    good = {"prompt": "写月夜", "chosen": ["床前明月光", "月落乌啼霜满天"], "rejected": "月亮很亮"}
    long = {"prompt": "我在江边想念家乡。" * 40, "chosen": "江水", "rejected": "流水"}
    same = {"prompt": "", "chosen": "江水", "rejected": "江水"}
    file = toy_style.write_rows(tmp_path / "pairs.jsonl", [good, long, same])
    run = Run(tmp_path / "run", bert_folder, preferences=file, **{"model.max_length": 64})
    pairs = PairSet.read(run.stages["pairs"])
    assert pairs.dropped == {"identical": 1, "over 64 tokens": 1}
    assert [(pair.source, pair.chosen) for pair in pairs.pairs] == [
        ("file", poem) for poem in good["chosen"]
    ]

    toy_style.write_rows(file, [long])
    with pytest.raises(UserError, match="1 over 64 tokens"):
        Run(tmp_path / "none", bert_folder, preferences=file, **{"model.max_length": 64})


def test_a_second_round_samples_again_but_keeps_the_sft_reference(bert_folder, tmp_path):
    reports = Run(tmp_path / "run", bert_folder, **{"dpo.rounds": 2, "dpo.sft_weight": 0}).reports
    opening = next(report for report in reports if report.done > 0.5)
    assert abs(opening.metrics["loss/train"] - math.log(2)) > 1e-4
    assert [r.step for r in reports] == sorted({r.step for r in reports}) and reports[-1].done == 1


def test_spg_codes_can_be_told_apart_only_with_its_loss(bert_folder, tmp_path):
    accuracy = {}
    for weight in (0, 2):
        spg = {"spg.weight": weight, "spg.codes": 2, "spg.epochs": 12, "spg.learning_rate": 0.01}
        run = Run(
            tmp_path / str(weight), bert_folder, recipe="spg", **spg, **{"sampling.poems": 60}
        )
        accuracy[weight] = TASK.validate(run.composer, run.config, run.corpus).metrics[
            "code_accuracy"
        ]
    assert accuracy[0] < 0.7 and accuracy[2] > 0.75  # chance is 0.5, give or take 0.065


def test_a_real_instruct_model_trains_with_lora_and_its_chat_template(tmp_path):
    short = [{"poem": row["poem"][:8]} for row in toy_style.rows(10)]
    few = {"data.poems": toy_style.write_rows(tmp_path / "few.jsonl", short), "pairs.prompts": 2}
    small = {"sft.learning_rate": 2e-4, "dpo.sft_weight": 0, "dpo.batch": 2, "pairs.tokens": 12}
    file = toy_style.write_rows(
        tmp_path / "pairs.jsonl", [{"prompt": "月", "chosen": "明月", "rejected": "月"}]
    )
    run = Run(
        tmp_path / "run", "HuggingFaceTB/SmolLM2-135M-Instruct", preferences=file, **few, **small
    )
    model = run.composer.trained.model
    assert run.config.model.lora_rank == 16
    assert first_loss(run.reports) == pytest.approx(math.log(2), abs=1e-3)
    assert model.tokenizer.decode(model.prompt_ids(Prompt())).endswith(
        "写一首诗。<|im_end|>\n<|im_start|>assistant\n"
    )
    assert model.decode(text_ids(model.tokenizer, VERSE)) == VERSE


def test_defaults_follow_the_device_and_the_corpus(monkeypatch):
    monkeypatch.setattr("shiyun.style.config.is_bert", lambda base: base != GPU_BASE)
    gpu = StyleConfig.resolve({"scaling.device": "cuda"})
    own = StyleConfig.resolve({"scaling.device": "cpu", "data.poems": Path("我的 诗.csv")})
    assert (gpu.model.base, gpu.model.lora_rank, gpu.name) == (GPU_BASE, 16, "style")
    assert (own.model.lora_rank, own.name, own.data.label) == (0, "style-我的-诗", "")


def test_no_poem_of_an_epoch_is_left_out():
    rows = [{"input_ids": [0] * n} for n in range(1, 11)]
    epoch = sft.in_batches(rows, 4, Random(0))
    assert len(epoch) == 12 and all(row in epoch for row in rows)


def test_a_base_model_is_never_unpickled_and_its_code_never_run(bert_folder, tmp_path):
    base = shutil.copytree(bert_folder, tmp_path / "base")
    (base / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((base / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (base / "config.json").write_text(json.dumps(config))
    network, _ = bert_as_writer(base)
    assert not (tmp_path / "ran").exists()
    torch.save(network.state_dict(), base / "pytorch_model.bin")
    (base / "model.safetensors").unlink()
    with pytest.raises(UserError, match="safetensors"):
        bert_as_writer(base)
