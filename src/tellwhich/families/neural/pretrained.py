"""Hugging Face models inside the shared loop: as a classifier, and first as a masked language model."""

import contextlib
import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn

from tellwhich.base.errors import InputError
from tellwhich.families.neural.loop import Loop
from tellwhich.families.neural.networks import padded
from tellwhich.families.protocol import Job
from tellwhich.features.encoder.checkpoint import Checkpoint

MASKED_SHARE = 0.15  # Devlin et al. 2019, as are the 80% of those that are hidden and the 10% that are swapped.
IGNORED = -100


@contextlib.contextmanager
def _loading() -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # Each architecture, and each kind of damaged file, fails in a way of its own.
        detail = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"This checkpoint cannot be fine-tuned: {detail}",
            "Use an architecture that transformers has built in or, if a file is damaged, download it again.",
        ) from error


def _load(kind: Any, folder: Path, **settings: Any) -> Any:
    with _loading():
        return kind.from_pretrained(folder, local_files_only=True, trust_remote_code=False, **settings)


def parameter_count(folder: Path) -> int:
    """Return the size of the classifier that a checkpoint would give, without loading its weights."""
    config = _load(transformers.AutoConfig, folder)
    with _loading(), torch.device("meta"):
        model = transformers.AutoModelForSequenceClassification.from_config(config, trust_remote_code=False)
    return model.num_parameters()


class Classifier(nn.Module):
    def __init__(self, learner: Any) -> None:
        super().__init__()
        outputs = learner.job.outputs
        settings = {
            "num_labels": outputs,
            "ignore_mismatched_sizes": True,
            "use_safetensors": True,
            "dtype": torch.float32,
        }
        self.model = _load(transformers.AutoModelForSequenceClassification, learner.source.folder, **settings)
        config = self.model.config
        if config.pad_token_id is None:
            config.pad_token_id = getattr(config, "eos_token_id", None) or 0
        config.use_cache = False
        takes_types = "token_type_ids" in inspect.signature(self.model.forward).parameters
        self.typed = takes_types and getattr(config, "type_vocab_size", 0) > 1
        if learner.family.dropout:
            self.dropout = nn.Dropout(learner.family.dropout)
            self.model.get_input_embeddings().register_forward_hook(self._drop)
        self.batch = padded(learner.sequences, np.zeros((len(learner.sequences), 0), np.float32), config.pad_token_id)

    def _drop(self, module: Any, inputs: Any, output: Tensor) -> Tensor:
        return self.dropout(output)

    def forward(self, ids: Tensor, types: Tensor, side: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = torch.ones_like(ids) if mask is None else mask.long()
        return self.model(
            input_ids=ids, attention_mask=mask, **({"token_type_ids": types} if self.typed else {})
        ).logits

    def write_folder(self, folder: str, source: Checkpoint, job: Job) -> None:
        weights = dict(self.model.state_dict())
        config = self.model.config.__class__.from_dict(self.model.config.to_dict())
        config.id2label = dict(enumerate(job.classes))
        config.label2id = {label: place for place, label in enumerate(job.classes)}
        config.problem_type = "multi_label_classification" if job.multi_label else "single_label_classification"
        copy = transformers.AutoModelForSequenceClassification.from_config(config)
        for name, value in copy.state_dict().items():
            # Two classes have one score here and two there: minus and plus half of it give the same probabilities.
            if value.shape != weights[name].shape:
                weights[name] = torch.cat([-weights[name], weights[name]]) / 2
        copy.load_state_dict(weights)
        tokenizer = _load(transformers.AutoTokenizer, source.folder)
        try:
            copy.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            _write_reading(Path(folder), source)
        except (OSError, SafetensorError) as error:
            raise InputError(f"Could not write {folder} ({error}).", "Check the folder and its space.") from error


def _write_reading(folder: Path, source: Checkpoint) -> None:
    """Say how texts were read in training, in the files where sentence-transformers says it."""
    prompts = {"prompts": {"classification": source.prefix}, "default_prompt_name": "classification"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    if source.sentence.lower_case:
        (folder / "sentence_bert_config.json").write_text(json.dumps({"do_lower_case": True}))


class _MaskedLoop(Loop):
    tokenizer: Any

    def measure(self, rows: np.ndarray) -> tuple[Any, Any]:
        ids, _, _, mask = self.network.batch(rows)
        chance = torch.rand(ids.shape).masked_fill(
            ~mask | torch.isin(ids, torch.tensor(self.tokenizer.all_special_ids)), 2
        )
        chosen, fate = chance <= max(MASKED_SHARE, min(chance.min().item(), 2)), torch.rand(ids.shape)
        shown = torch.where(chosen & (fate > 0.9), torch.randint_like(ids, len(self.tokenizer)), ids)
        shown = shown.masked_fill(chosen & (fate < 0.8), self.tokenizer.mask_token_id)
        labels = ids.masked_fill(~chosen, IGNORED).to(self.device)
        found = self.network(input_ids=shown.to(self.device), attention_mask=mask.long().to(self.device), labels=labels)
        return found.loss, (found.logits.argmax(2) == labels).sum() / chosen.sum()


def adapt(learner: Any, classifier: Classifier, rows: np.ndarray) -> None:
    """Train the classifier's body further, to fill in hidden tokens of these rows' texts."""
    model = _load(transformers.AutoModelForMaskedLM, learner.source.folder, use_safetensors=True, dtype=torch.float32)
    model.batch = classifier.batch
    loop = _MaskedLoop(learner, model, learner.checkpoint(rows, "masked"))
    loop.tokenizer = _load(transformers.AutoTokenizer, learner.source.folder)
    if loop.tokenizer.mask_token_id is None:
        raise InputError(f"{learner.source.name} has no mask token.", "Leave mlm_epochs at 0.")
    loop.run(rows, rows[:0], learner.family.mlm_epochs)
    classifier.model.base_model.load_state_dict(model.base_model.state_dict(), strict=False)
