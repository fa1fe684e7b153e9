import json
import os
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT, tiny_checkpoint, topics

import tellwhich
from tellwhich.base.cache import cache_bytes, clear_cache
from tellwhich.base.deadline import Deadline
from tellwhich.families.encoder import planning
from tellwhich.features.encoder import defaults, embedding_cache
from tellwhich.features.encoder.frozen import Encoder, load_encoder
from tellwhich.features.encoder.language import default_encoder
from tellwhich.predictors.dense import unit_length


@pytest.mark.parametrize("shape", ["bert", "distilbert", "roberta", "xlm-roberta"])
def test_embeddings_agree_with_transformers(shape, tmp_path):
    import transformers

    folder, texts = str(tiny_checkpoint(tmp_path, shape)), [*topics(6).texts, ""]
    network, tokenizer = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    states = [
        network(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state[0].detach().numpy() for text in texts
    ]
    for pooling, expected in (("mean", [own.mean(axis=0) for own in states]), ("cls", [own[0] for own in states])):
        assert load_encoder(folder, pooling, quantise=False).embed(texts, 64)[:, -1] == pytest.approx(
            np.array(expected), abs=1e-4
        )
        rounded = load_encoder(folder, pooling).embed(texts, 64)[:, -1]
        assert (unit_length(rounded) * unit_length(np.array(expected))).sum(axis=1).min() > 0.999


def test_a_checkpoint_gives_its_own_pooling_and_prefix(tmp_path):
    tiny_checkpoint(tmp_path, "bert")
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    (tmp_path / "config_sentence_transformers.json").write_text(
        json.dumps({"prompts": {"q": "login "}, "default_prompt_name": "q"})
    )
    encoder = load_encoder(str(tmp_path))
    assert (encoder.pooling, encoder.subwords.tokens(["billing"], 9)) == ("cls", [[0, 7, 5, 2]])


def test_a_long_text_keeps_both_ends(checkpoint):
    text = "billing " + "delivery " * 5000 + "login"
    assert load_encoder(checkpoint).subwords.tokens([text], 6) == [[0, 5, 6, 6, 7, 2]]


def test_the_cache_is_private_bounded_and_spares_the_work(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("TELLWHICH_CACHE", str(tmp_path))
    embedded, run = [], Encoder.run
    monkeypatch.setattr(Encoder, "run", lambda self, tokens: (embedded.extend(tokens), run(self, tokens))[1])
    data, options = topics(90), {"family": "encoder", "encoder": checkpoint, "settings": {"head": "logistic"}}
    tellwhich.train(data.take(list(range(90)) * 2), cache=False, **options)
    distinct = len(set(map(tuple, embedded)))
    assert 90 < distinct <= 90 * 5  # As written, and in four shuffles.
    assert (len(embedded), cache_bytes()) == (distinct, 0)
    cold = tellwhich.train(data, **options)
    embedded.clear()
    warm = tellwhich.train(data, **options)
    assert not embedded
    assert (cold.predict_proba(data.texts) == warm.predict_proba(data.texts)).all()
    file = tmp_path / "embeddings/vectors.sqlite"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert data.texts[0].encode() not in file.read_bytes()
    monkeypatch.setattr(embedding_cache, "MOST_BYTES", 50 * 2 * 64 * 4)
    tellwhich.train(topics(90, seed=1), **options)
    assert sqlite3.connect(file).execute("SELECT COUNT(*) FROM vectors").fetchone()[0] <= 50
    file.write_bytes(b"damaged" * 999)
    assert (tellwhich.train(data, **options).predict_proba(data.texts) == cold.predict_proba(data.texts)).all()
    clear_cache()
    assert cache_bytes() == 0


@pytest.fixture
def cached(checkpoint, tmp_path, monkeypatch):
    """A filled cache's file, the right vectors, and a function that gives them and how many it had to compute."""
    monkeypatch.setenv("TELLWHICH_CACHE", str(tmp_path))
    encoder, computed, run = load_encoder(checkpoint), [], Encoder.run
    tokens = encoder.subwords.tokens(topics(12).texts, 32)
    monkeypatch.setattr(Encoder, "run", lambda self, tokens: (computed.extend(tokens), run(self, tokens))[1])

    def embed():
        computed.clear()
        return embedding_cache.run_cached(encoder, tokens), len(computed)

    embed()
    # A text that is computed again is in another batch, where a 32-bit mean can round the other way.
    return tmp_path / "embeddings/vectors.sqlite", pytest.approx(run(encoder, tokens), abs=1e-6), embed


def test_no_flipped_bit_in_the_cache_changes_a_vector(cached):
    file, expected, embed = cached
    intact, random = file.read_bytes(), np.random.default_rng(0)
    for place in random.choice(np.flatnonzero(np.frombuffer(intact, np.uint8)), 150):
        damaged = bytearray(intact)
        damaged[place] ^= 1 << random.integers(8)
        file.write_bytes(damaged)
        assert embed()[0] == expected


@pytest.mark.parametrize(
    "damage",
    [
        lambda contents: b"damaged" * 999,
        lambda contents: contents[: len(contents) // 2],
        lambda contents: contents.replace(b"vector BLOB", b"vectos BLOB"),
        lambda contents: contents[:-300] + bytes(100) + contents[-200:],
    ],
    ids=["overwritten", "cut", "schema", "row"],
)
def test_a_damaged_cache_is_rebuilt(damage, cached):
    file, expected, embed = cached
    file.write_bytes(damage(file.read_bytes()))
    assert embed()[0] == expected
    assert embed()[1] == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where is my order from the café?", defaults.ENGLISH),
        ("USB cable 2m black", defaults.ENGLISH),
        ("WHERE IS MY ORDER", defaults.ENGLISH),
        ("omg luv it 😍😍🔥 @bob #blessed https://t.co/x9Zq", defaults.ENGLISH),
        ("kubectl pod CrashLoopBackOff nginx ERR_502", defaults.ENGLISH),
        ("so good ❤️❤️❤️ “wow”… 🙏🙏", defaults.ENGLISH),
        ("12345", defaults.ENGLISH),
        ("Посылка не пришла", defaults.MULTILINGUAL),
        ("No ha llegado el paquete que compre", defaults.MULTILINGUAL),
        ("Mijn pakket is niet aangekomen", defaults.MULTILINGUAL),
        ("很好吃", defaults.MULTILINGUAL),
    ],
)
def test_the_language_picks_the_encoder(text, expected):
    assert default_encoder([text] * 5) == expected


@pytest.mark.parametrize(("spanish", "expected"), [(8, defaults.ENGLISH), (12, defaults.MULTILINGUAL)])
def test_over_a_tenth_in_another_language_picks_the_multilingual_encoder(spanish, expected):
    texts = ["My parcel has not arrived"] * (100 - spanish) + ["No ha llegado el paquete que compre"] * spanish
    assert default_encoder(texts) == expected


def test_embeddings_that_end_at_the_deadline_still_get_a_head(checkpoint, monkeypatch):
    embed, ended = Encoder.run, []
    monkeypatch.setattr(Encoder, "run", lambda self, tokens: (ended.append(True), embed(self, tokens))[1])
    monkeypatch.setattr(planning, "_probe", lambda *_: 1e-9)
    monkeypatch.setattr(
        Deadline, "seconds_left", property(lambda self: -1 if len(ended) > 1 and self.at < np.inf else 100)
    )
    # One run embeds the shuffled texts, and a second those to be scored.
    model = tellwhich.train(topics(30), family="encoder", encoder=checkpoint, budget=100, cache=False)
    assert [candidate.outcome for candidate in model.record.candidates] == ["chosen", "skipped"]


def test_offline_the_other_families_finish_and_say_what_was_skipped():
    made_up = topics(200)
    english = "is what the customer wrote to us this morning, and they would like to have an answer by the weekend"
    model = tellwhich.train(tellwhich.Dataset([f"{text} {english}" for text in made_up.texts], made_up.labels))
    assert model.estimate.value > 0.8
    assert any("e5-small-v2" in note and "downloaded" in note for note in model.record.notes)
    with pytest.raises(tellwhich.InputError, match="could not be downloaded"):
        tellwhich.train(topics(60), encoder="nobody/nothing")


def test_the_real_default_learns_from_two_examples_a_class_and_predicts_alone(tmp_path):
    online = {**os.environ, "HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": os.environ["TESTS_REAL_HUB_CACHE"]}
    script = f"""
import tellwhich
data = tellwhich.read({str(ROOT / "examples/tickets.csv")!r})
rows = [row for label in data.classes for row in [n for n, own in enumerate(data.labels) if own == label][:2]]
tellwhich.train(data.take(rows)).save({str(tmp_path / "m")!r})
"""
    subprocess.run([sys.executable, "-c", script], env={k: v for k, v in online.items() if v}, check=True)
    model = tellwhich.load(tmp_path / "m")
    if any("downloaded" in note for note in model.record.notes):
        assert not os.environ.get("CI"), model.record.notes
        pytest.skip("the encoder cannot be downloaded")
    assert tellwhich.evaluate(model, ROOT / "examples/tickets.csv").without_seen.value > 0.5  # Chance is 0.2.
    assert Path(tmp_path / "m").stat().st_size < 80e6

    # A copy of it under another name, with no model card, is still known to need its prefix.
    script = f"""
import shutil
from tellwhich.features.encoder.checkpoint import find_checkpoint
from tellwhich.features.encoder.defaults import ENGLISH
copy = shutil.copytree(find_checkpoint(ENGLISH).folder, {str(tmp_path / "copy")!r}, ignore=lambda *_: ["README.md"])
assert find_checkpoint(copy).prefix == "query: "
"""
    subprocess.run([sys.executable, "-c", script], env={k: v for k, v in online.items() if v}, check=True)


def test_an_embedding_is_the_same_to_the_last_bit_in_any_batch(checkpoint):
    """A plan is replayed in other batches than the clock first chose, and a head would magnify any difference."""
    encoder = load_encoder(checkpoint)
    tokens = np.random.default_rng(0).integers(5, 300, (12, 20)).tolist()
    assert np.array_equal(encoder.run(tokens), np.concatenate([encoder.run([own]) for own in tokens]))
