"""Architectures other than BERT's either go all the way to a saved model, or are refused before any training."""

import json
import shutil

import pytest
import torch
import transformers
from samples import topics

import tellwhich
from tellwhich.families.neural import loop

SIZES = {
    "xlnet": {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16},
    "bart": {
        "d_model": 16,
        "max_position_embeddings": 66,
        **{
            f"{side}_{name}": size
            for side in ("encoder", "decoder")
            for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
        },
    },
}


def other_checkpoint(shape, checkpoint, tmp_path):
    """Return a folder with the sample tokenizer, whose end mark is [SEP], and a tiny model of this shape."""
    folder = shutil.copytree(checkpoint, tmp_path / shape, ignore=shutil.ignore_patterns("*.safetensors"))
    tokens = {"vocab_size": 400, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(shape, **tokens, **SIZES[shape])
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(loop.Loop, "run", lambda *_: pytest.fail("training began"))


def test_a_text_may_spell_out_bart_s_end_mark(checkpoint, tmp_path):
    data = topics(30)
    marked = tellwhich.Dataset([text + " [SEP] login" * (row % 2) for row, text in enumerate(data.texts)], data.labels)
    encoder = other_checkpoint("bart", checkpoint, tmp_path)
    tellwhich.train(marked, family="finetune", encoder=encoder, settings={"epochs": 1}).save(tmp_path / "m")
    model, texts = tellwhich.load(tmp_path / "m"), ["billing [SEP] login", "billing delivery login", "billing login"]
    together = model.predict_proba(texts)
    for text, probabilities in zip(texts, together, strict=True):
        assert model.predict_proba(text) == pytest.approx(probabilities, abs=1e-5)


def test_an_architecture_that_cannot_be_saved_is_refused_before_training(checkpoint, tmp_path, no_training):
    with pytest.raises(tellwhich.InputError, match="xlnet cannot be fine-tuned"):
        tellwhich.train(topics(30), family="finetune", encoder=other_checkpoint("xlnet", checkpoint, tmp_path))


def test_a_model_too_large_to_save_is_refused_before_its_weights_are_loaded(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "large")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "vocab_size": 10_000_000}))  # Of 64 numbers of 4 bytes.
    with pytest.MonkeyPatch.context() as patch, pytest.raises(tellwhich.InputError, match="2.6 GB of weights"):
        patch.setattr(transformers.PreTrainedModel, "from_pretrained", lambda *_, **__: pytest.fail("it was loaded"))
        tellwhich.train(topics(30), family="finetune", encoder=folder)


def test_an_export_folder_that_cannot_be_made_is_refused_before_training(checkpoint, tmp_path, no_training):
    (tmp_path / "file").touch()
    with pytest.raises(tellwhich.InputError, match="Cannot make the folder"):
        tellwhich.train(topics(30), family="finetune", encoder=checkpoint, settings={"export": tmp_path / "file/out"})
