"""Opening a pretrained model, and making BERT into one that writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from string import ascii_letters, digits
from typing import Any

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

from shiyun.core.errors import UserError
from shiyun.text.characters import han_only, simplify

CPU_BASE, GPU_BASE = "google-bert/bert-base-chinese", "Qwen/Qwen3-1.7B"
# Among a worker's stages, a base model that is a folder on the driver.
BASE = "base"

_SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "bos_token": "[CLS]", "eos_token": "[SEP]"}
_MARKS = "\n 　，。？！；：、“”‘’—…（）《》·-.'"
# What BERT knows in place of the marks that it lacks.
_STAND_INS = {"\n": "/", "“": "「", "”": "」", "‘": "『", "’": "』", "—": "-", "…": "."}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def is_bert(base: str) -> bool:
    return bool(_config(base).model_type == "bert")


def needs_adapting(base: str) -> bool:
    """Whether it is an encoder, which has never written left to right."""
    return is_bert(base) and not _config(base).is_decoder


def identity(base: str) -> str:
    """Changes whenever the weights may have."""
    if (folder := Path(base)).is_dir():
        files = sorted(file for file in folder.iterdir() if file.is_file())
        return str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    return f"{base}@{getattr(_config(base), '_commit_hash', None)}"


def open_pretrained(source: str | Path) -> tuple[Any, Any]:
    """A causal model in fp32, and its tokenizer. Nothing is unpickled, and no remote code runs."""
    with _plain_errors(source):
        network = _network(source)
        # AutoTokenizer would rebuild the tokenizer to suit the model's type, with other ids.
        tokenizer = PreTrainedTokenizerFast.from_pretrained(source)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return network.eval(), tokenizer


def bert_as_writer(base: str | Path) -> tuple[Any, Any]:
    """BERT with causal attention, and a token for each character of simplified verse."""
    with _plain_errors(base):
        # Without dropout on its weights, attention can be fused.
        network = _network(base, is_decoder=True, attention_probs_dropout_prob=0.0)
        known = AutoTokenizer.from_pretrained(base, trust_remote_code=False).get_vocab()
    han = {token for token in known if len(token) == 1 and token == han_only(simplify(token))}
    tokens = [*_SPECIAL.values(), *_MARKS, *digits, *ascii_letters, *sorted(han | _gb2312())]
    alike = [known.get(token, known.get(_STAND_INS.get(token, token.lower()))) for token in tokens]
    rows = torch.tensor([known["[UNK]"] if row is None else row for row in alike])
    embeddings = network.get_input_embeddings().weight.detach()[rows]
    bias = network.cls.predictions.bias.detach()[rows]
    # Characters new to BERT start rare, and apart from each other.
    new = torch.tensor([row is None for row in alike])
    noise = torch.randn(embeddings.shape, generator=torch.Generator().manual_seed(0))
    embeddings[new] = embeddings[~new].mean(0) + 0.02 * noise[new]
    bias[new] = bias.min()
    network.resize_token_embeddings(len(tokens), mean_resizing=False)
    with torch.no_grad():
        network.get_input_embeddings().weight.copy_(embeddings)
        network.get_output_embeddings().bias.copy_(bias)
    return network, _character_tokenizer(tokens)


@contextmanager
def head_as_trl_expects(network: Any) -> Iterator[None]:
    """TRL multiplies the backbone's output by the last matrix, which skips a layer of BERT's head.

    So that layer runs at the end of the backbone meanwhile. The model's results do not change.
    """
    if network.config.model_type != "bert":
        yield
        return
    head = network.cls.predictions
    with network.bert.register_forward_hook(partial(_transform, head)):
        head.forward = head.decoder.forward
        try:
            yield
        finally:
            del head.forward


@contextmanager
def quickest_attention(network: Any, in_bf16: bool) -> Iterator[None]:
    """On a CPU, the fused kernel takes twice the time of plain products in bf16, or more."""
    usual = network.config._attn_implementation
    network.set_attn_implementation("eager" if in_bf16 and network.device.type == "cpu" else usual)
    try:
        yield
    finally:
        network.set_attn_implementation(usual)


def _transform(head: Any, module: Any, arguments: Any, output: Any) -> None:
    output.last_hidden_state = head.transform(output.last_hidden_state)


def _network(source: str | Path, **changes: Any) -> Any:
    return AutoModelForCausalLM.from_pretrained(
        source, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, **changes
    )


@cache
def _config(base: str) -> Any:
    with _plain_errors(base):
        config = AutoConfig.from_pretrained(base, trust_remote_code=False)
    causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if not causal or (masked and config.model_type != "bert"):
        raise UserError(f"{base} is neither a causal language model nor BERT.")
    return config


@contextmanager
def _plain_errors(source: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise UserError(
            f"Could not open the model {source} ({str(error).splitlines()[0].rstrip('.')}). Give "
            "model.base a name or a folder, or set HF_ENDPOINT to a mirror of huggingface.co."
        ) from None


def _gb2312() -> set[str]:
    codes = (bytes([row, cell]) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    return set(han_only("".join(code.decode("gb2312", "ignore") for code in codes)))


def _character_tokenizer(tokens: list[str]) -> Any:
    """BERT's own drops line breaks and Chinese quotation marks, and decodes with spaces."""
    ids = {token: number for number, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A", special_tokens=[("[CLS]", ids["[CLS]"])]
    )
    tokenizer.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **_SPECIAL)
