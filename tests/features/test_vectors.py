import struct

import numpy as np
import pytest
from samples import CUES, run, topics, write_csv

import tellwhich
from tellwhich.features.vector_sources import load_vectors, save_vectors, train_vectors
from tellwhich.features.vectors import WordIndex, WordVectors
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
