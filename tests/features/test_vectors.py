import gzip
import hashlib
import random
import struct
import sys
import tomllib

import numpy as np
import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement
from samples import CUES, FILLER, ROOT, run, topics, write_csv

import tellwhich
from tellwhich.cli import cli
from tellwhich.features.word_vectors.sources import load_vectors, save_vectors, train_vectors
from tellwhich.features.word_vectors.vectors import WordIndex, WordVectors
from tellwhich.workflow.neighbours import nearest

TABLE = {"cat": (1.0, 0.0), "dog": (0.6, 0.8), "car": (-1.0, 0.5)}
LINES = "".join(f"{word} {x} {y}\n" for word, (x, y) in TABLE.items())
BINARY = b"3 2\n" + b"".join(word.encode() + b" " + struct.pack("<2f", *pair) + b"\n" for word, pair in TABLE.items())


@pytest.mark.parametrize(
    "contents", [LINES.encode(), b"3 2\n" + LINES.encode(), BINARY], ids=["glove", "text", "binary"]
)
def test_each_file_format_gives_the_same_neighbours(contents, tmp_path):
    (tmp_path / "v").write_bytes(contents)
    assert dict(nearest(load_vectors(tmp_path / "v"), "cat", 2)) == pytest.approx({"dog": 0.6, "car": -1 / 1.25**0.5})


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_a_word_that_is_listed_twice_keeps_its_first_vector(header, tmp_path):
    (tmp_path / "v").write_text(f"{header}{LINES}dog 0.0 1.0\n")
    assert dict(nearest(load_vectors(tmp_path / "v"), "cat", 5)) == pytest.approx({"dog": 0.6, "car": -1 / 1.25**0.5})


@pytest.mark.parametrize(
    ("method", "name"), [("skip-gram", "v.gz"), ("doc2vec", "v.txt.bz2"), ("subword", "v.bin.gz"), ("doc2vec", "v.xz")]
)
def test_vectors_saved_under_a_compressed_name_load(method, name, tmp_path):
    model = train_vectors(topics(20).texts, method, 4, 1)
    save_vectors(model, tmp_path / name)
    word = model.wv.index_to_key[0]
    assert load_vectors(tmp_path / name)[word] == pytest.approx(model.wv[word])


def test_a_damaged_compressed_file_is_refused(tmp_path):
    packed = gzip.compress(LINES.encode())
    (tmp_path / "v.gz").write_bytes(packed[:10] + b"\xff" * 9 + packed[19:])
    with pytest.raises(tellwhich.InputError, match="word vectors"):
        load_vectors(tmp_path / "v.gz")


@pytest.mark.parametrize("method", ["skip-gram", "subword", "doc2vec"])
def test_trained_vectors_are_not_listed_in_the_order_of_the_texts(method):
    texts = topics(30).texts
    shuffled = [" ".join(random.Random(0).sample(text.split(), len(text.split()))) for text in reversed(texts)]
    first, second = (train_vectors(own, method, 4, 1).wv.index_to_key for own in (texts, shuffled))
    assert first == second


@pytest.mark.parametrize("method", ["skip-gram", "subword", "doc2vec"])
def test_trained_vectors_keep_no_trace_of_the_order_of_one_text_s_own_words(method, tmp_path):
    secret, saved = ["marguerite", "okonkwo", "quayside", "lithium", *FILLER[:3]], []
    for planted in (secret, secret[1::2] + secret[::2]):
        near_copies = [f"{' '.join(planted)} {ending}" for ending in ("today", "tonight", "tomorrow")]
        save_vectors(train_vectors([*topics(30).texts, *near_copies], method, 4, 1), tmp_path / "v")
        saved.append(hashlib.sha256((tmp_path / "v").read_bytes()).digest())
    assert saved[0] == saved[1]


def test_a_compression_that_is_not_installed_is_refused(here, monkeypatch):
    monkeypatch.setitem(sys.modules, "lz4", None)
    monkeypatch.setitem(sys.modules, "lz4.frame", None)
    write_csv("t.csv", topics(20))
    done = CliRunner().invoke(cli, ["vectors", "train", "t.csv", "-o", "v.lz4"])
    assert "Nothing installed can compress" in f"{done.output} {done.exception}"
    assert not (here / "v.lz4").exists()


def test_a_text_s_number_needs_the_texts_that_trained_the_vectors(tmp_path):
    texts = topics(20).texts
    save_vectors(train_vectors(texts, "doc2vec", 4, 1), tmp_path / "v")
    with pytest.raises(tellwhich.InputError, match="trained on 20 texts, and there are 15"):
        nearest(load_vectors(tmp_path / "v"), "#3", 5, texts=texts[5:])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("similar v cat --text body", "--among"), ("train t.csv -o out --feature label", "--feature has no use")],
)
def test_an_option_that_would_do_nothing_is_refused(arguments, cause, here):
    (here / "v").write_text(LINES)
    write_csv("t.csv", topics(20))
    done = CliRunner().invoke(cli, ["vectors", *arguments.split()])
    assert done.exit_code != 0
    assert cause in f"{done.output} {done.exception}"


@pytest.mark.parametrize(("python", "wanted"), [("3.13", True), ("3.14", False)])
def test_the_extra_for_everything_asks_for_gensim_only_where_it_has_a_wheel(python, wanted):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    applying = [
        own
        for own in map(Requirement, extras["all"])
        if own.marker is None or own.marker.evaluate({"python_version": python})
    ]
    assert any(own.name == "gensim" or "vectors" in own.extras for own in applying) == wanted


def test_a_file_of_something_else_is_refused(tmp_path):
    with pytest.raises(tellwhich.InputError, match="word vectors"):
        load_vectors(write_csv(tmp_path / "t.csv", topics(9)))


@pytest.mark.parametrize(("pooling", "expected"), [("sum", [1.6, 0.8]), ("mean", [0.8, 0.4]), ("max", [1, 0.8])])
def test_a_document_pools_its_known_words(pooling, expected):
    vectors = WordVectors(WordIndex.of(list(TABLE)), np.array(list(TABLE.values())))
    assert vectors.pooled(["Cat and dog", "nothing"], pooling) == pytest.approx(np.array([expected, [0, 0]]))


@pytest.mark.parametrize("method", ["skip-gram", "subword", "doc2vec"])
def test_trained_vectors_put_a_topic_together(method, tmp_path):
    data = topics(2500, clarity=1)
    save_vectors(train_vectors(data.texts, method, 16, 20), tmp_path / "v")
    vectors = load_vectors(tmp_path / "v")
    assert sum(word in CUES["login"] for word, _ in nearest(vectors, CUES["login"][0], 5)) >= 4
    label_of = dict(zip(data.texts, data.labels, strict=True))
    found = nearest(vectors, "#3" if method == "doc2vec" else " ".join(CUES["login"]), 10, texts=data.texts)
    assert sum(label_of[text] == "login" for text, _ in found) >= 7


def test_the_commands_train_and_search(here):
    write_csv("t.csv", topics(1500, clarity=1))
    run("vectors", "train", "t.csv", "-o", "v.txt", "--dimensions", 16, "--epochs", 30)
    assert run("vectors", "similar", "v.txt", CUES["login"][0], "--top-k", 1).stdout.split()[2] in CUES["login"]
