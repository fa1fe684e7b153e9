"""Made-up data and models for the tests, and a way to run the command."""

import csv
import itertools
import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import tellwhich

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data is not beside the checkout")
WORDS = ["".join(parts) for parts in itertools.product(["ba", "de", "ki", "lo", "mu", "ra", "ze"], repeat=3)]
NAMES = ["billing", "delivery", "login"]
CUES = {name: WORDS[10 * place : 10 * place + 10] for place, name in enumerate(NAMES)}
FILLER = WORDS[30:]


def sentence(chance, *labels, clarity=0.85):
    """Return filler words with three cues per label, each of which is the label's own with this probability."""
    found = chance.choices(FILLER, k=chance.randint(4, 9))
    for label in labels:
        found += [chance.choice(CUES[label if chance.random() < clarity else chance.choice(NAMES)]) for _ in range(3)]
    chance.shuffle(found)
    return " ".join(found)


def topics(rows, seed=0, classes=3, clarity=0.85, weights=None):
    chance = random.Random(seed)
    labels = chance.choices(NAMES[:classes], weights, k=rows) if weights else [NAMES[n % classes] for n in range(rows)]
    return tellwhich.Dataset([sentence(chance, label, clarity=clarity) for label in labels], labels)


def tagged(rows, seed=0):
    chance = random.Random(seed)
    labels = [[name for name in NAMES if chance.random() < 0.4] for _ in range(rows)]
    return tellwhich.Dataset([sentence(chance, *own, clarity=1) for own in labels], labels)


def two_columns(rows, seed=0):
    """Return a table with a team for each text, and a topic that divides each team in two."""
    import pandas as pd

    chance, found = random.Random(seed), []
    for _ in range(rows):
        team, half = chance.choice(NAMES), chance.randrange(2)
        words = [*sentence(chance, team, clarity=0.7).split(), *chance.choices(CUES[team][half::2], k=1)]
        found.append({"text": " ".join(words), "Team": team, "Topic": f"{team} {'ab'[half]}"})
    return pd.DataFrame(found)


def paraphrases(rows, seed=0):
    chance = random.Random(seed)
    firsts = [chance.sample(FILLER, 8) for _ in range(rows)]
    seconds = [
        own[2:] + chance.sample(FILLER, 2) if n % 2 else chance.sample(FILLER, 8) for n, own in enumerate(firsts)
    ]
    labels = ["same" if n % 2 else "different" for n in range(rows)]
    return tellwhich.Dataset(list(map(" ".join, firsts)), labels, pairs=list(map(" ".join, seconds)))


def accuracy(model, data):
    found = model.predict(data.inputs)
    return sum(said == true for said, true in zip(found, data.labels, strict=True)) / len(data)


def write_csv(path, rows, header=("text", "label")):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [header, *(zip(rows.texts, rows.labels, strict=True) if hasattr(rows, "texts") else rows)]
        )
    return path


def rows_of(path, contents=None, **options):
    if contents is not None:
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    data = tellwhich.read(path, **options)
    return list(zip(data.texts, data.labels, strict=True))


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def command(*arguments):
    return [sys.executable, "-m", "tellwhich", *map(str, arguments)]


def run(*arguments, status=0, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def tiny_checkpoint(folder, shape, layers=2):
    """Write a randomly initialised Hugging Face model whose tokens are the sample words."""
    import tokenizers
    import torch
    import transformers

    vocabulary = {
        word: place for place, word in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *NAMES, *WORDS])
    }
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("cls", "pad", "sep", "unk", "mask")}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    sizes = {"hidden_size": 64, "num_hidden_layers": layers, "num_attention_heads": 2, "max_position_embeddings": 66}
    sizes["hidden_dim" if shape == "distilbert" else "intermediate_size"] = 96
    config = transformers.AutoConfig.for_model(
        shape, vocab_size=len(vocabulary), pad_token_id=1, initializer_range=0.06, **sizes
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForMaskedLM.from_config(config)
    with torch.no_grad():
        network.get_input_embeddings().weight.mul_(4)
        for name, parameter in network.named_parameters():
            if name.endswith("bias") or "orm" in name:
                parameter.add_(0.05 * torch.randn_like(parameter))
    network.save_pretrained(folder)
    return folder
