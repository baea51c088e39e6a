"""Running one of TRL's trainers on a Worker."""

import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import datasets
import torch
from peft import LoraConfig
from transformers import PrinterCallback, TrainerCallback

from shiyun.core.errors import UserError
from shiyun.core.hardware import trains_in_bf16
from shiyun.core.task import Report, Worker
from shiyun.style.base_models import head_as_trl_expects, quickest_attention
from shiyun.style.config import StyleConfig

Row = dict[str, Any]

# TRL's names for what it logs, and ours.
_METRICS = {
    "loss": "loss/train",
    "eval_loss": "loss/held_out",
    "rewards/accuracies": "train/reward_accuracy",
    "rewards/margins": "train/reward_margin",
}
_BATCHES_SORTED_TOGETHER = 16

datasets.disable_progress_bars()


def arguments(config: StyleConfig, worker: Worker, batch: int, learning_rate: float) -> Row:
    """What every trainer here is set up with. Rows come already in order, for all the epochs."""
    device = torch.device(worker.device)
    return {
        "output_dir": tempfile.gettempdir(),  # `fit` gives it a folder of its own
        "save_strategy": "steps" if worker.checkpoints else "no",
        "save_steps": config.checkpoint_every,
        "report_to": "none",
        "disable_tqdm": True,
        "logging_steps": 2,
        "logging_first_step": True,
        "logging_nan_inf_filter": False,
        "seed": config.seed,
        "use_cpu": device.type == "cpu",
        "bf16": trains_in_bf16(config.model.precision, device),
        "activation_checkpointing": False,
        "ddp_find_unused_parameters": False,
        "dataloader_pin_memory": False,
        "max_length": None,
        "num_train_epochs": 1,
        "train_sampling_strategy": "sequential",
        "per_device_train_batch_size": batch // worker.world_size,
        "per_device_eval_batch_size": batch // worker.world_size,
        "learning_rate": learning_rate,
        "warmup_steps": 0.08,
        "adam_beta2": 0.98,
        "optim": "adamw_torch_fused",
    }


def lora(config: StyleConfig) -> LoraConfig | None:
    rank = config.model.lora_rank
    return (
        LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
        if rank
        else None
    )


def in_batches(rows: Sequence[Row], batch: int, random: Random) -> list[Row]:
    """One epoch, shuffled so that each batch is of like lengths. The last is filled up."""
    order = random.sample(rows, len(rows)) + random.choices(rows, k=-len(rows) % batch)
    window = batch * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(order), window):
        order[start : start + window] = sorted(order[start : start + window], key=_length)
    starts = random.sample(range(0, len(order), batch), len(order) // batch)
    return [row for start in starts for row in order[start : start + batch]]


def fit(network: Any, make_trainer: Callable[[], Any], worker: Worker) -> None:
    """Train `network` in place, and leave it a plain model."""
    with head_as_trl_expects(network), tempfile.TemporaryDirectory() as scratch:
        trainer = make_trainer()
        trainer.args.output_dir = scratch
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(_OnWorker(worker))
        saved = worker.checkpoints and worker.checkpoints.latest(Path(scratch))
        with quickest_attention(network, trainer.args.bf16):
            trainer.train(resume_from_checkpoint=saved and str(saved))
        if trainer.model is not network:
            trainer.model.merge_and_unload()
    # TRL and accelerate each wrap the model's forward.
    for wrapper in ("forward", "_original_forward", "peft_config"):
        vars(network).pop(wrapper, None)
    network.config.use_cache = True
    network.eval().requires_grad_().zero_grad()


def _length(row: Row) -> int:
    return sum(len(value) for key, value in row.items() if key.endswith("_ids"))


class _OnWorker(TrainerCallback):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def on_step_begin(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        # Dropout then depends on the step alone, so a run that is resumed draws the same.
        torch.manual_seed(hash((args.seed, state.global_step, self._worker.rank)))

    def on_step_end(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        control.should_save &= state.global_step < state.max_steps

    def on_save(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        if self._worker.checkpoints and self._worker.rank == 0:
            written = Path(args.output_dir, f"checkpoint-{state.global_step}")
            with self._worker.checkpoints.saving(state.global_step) as folder:
                for file in written.iterdir():
                    if not file.name.startswith("rng_state"):
                        shutil.move(file, folder)

    def on_log(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        logs = more["logs"]
        metrics = {ours: float(logs[name]) for name, ours in _METRICS.items() if name in logs}
        if not all(map(math.isfinite, [*metrics.values(), logs.get("grad_norm", 0)])):
            raise UserError(f"Training diverged at step {state.global_step}.")
        if metrics:
            step = state.global_step
            self._worker.report(Report(step, step / state.max_steps, metrics))
