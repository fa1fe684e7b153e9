"""Each tool behind the same few methods, with the settings and preprocessing that suit it."""

import multiprocessing
import pickle
import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from tellwhich.base.threads import thread_count

BUDGET_SECONDS = 120
STATIC_MODELS = Path(tempfile.gettempdir(), "static-models")  # Distilling one takes minutes, so runs share them.
_HAN = re.compile(r"([\u4e00-\u9fff])")
_PUNCTUATION = re.compile(r"([^\w\s])")


def spaced_han(text):
    return text if text.isascii() else _HAN.sub(r" \1 ", text)


def folder_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Tool:
    environment = {}  # For its process.
    test_rows = None  # A tool that predicts slowly is scored on a random sample of this many.

    def __init__(self, folder):
        self.folder = folder

    def prepare(self, texts):
        """Work that the timing of training and of batch prediction leaves out."""
        return texts

    def predict_one(self, text):
        return self.predict(self.prepare([text]))[0]

    def size_bytes(self):
        return len(pickle.dumps(self.model))


class Tellwhich(Tool):
    options = {"cache": False}

    def train(self, texts, labels):
        import tellwhich

        self.model = tellwhich.train(tellwhich.Dataset(texts, labels), **self.options)
        self.predict = self.predict_one = self.model.predict

    def size_bytes(self):
        self.model.save(self.folder / "model")
        return (self.folder / "model").stat().st_size


class TellwhichHurried(Tellwhich):
    options = {"cache": False, "budget": 30}


class TellwhichPatient(Tellwhich):
    options = {"cache": False, "budget": 600}


class TellwhichFast(Tellwhich):
    options = {"fast": True}


class TellwhichNgrams(Tellwhich):
    """The default contest without its encoders, as it runs offline."""

    def train(self, texts, labels):
        from tellwhich.search import run

        whole = run.line_up

        def without_encoders(*arguments):
            candidates, reasons = whole(*arguments)
            return [candidate for candidate in candidates if candidate.family.streams], reasons

        run.line_up = without_encoders
        super().train(texts, labels)
        run.line_up = whole


class FastText(Tool):
    def prepare(self, texts):
        return [" ".join(_PUNCTUATION.sub(r" \1 ", spaced_han(text.lower())).split()) for text in texts]

    def before_training(self, texts, labels):
        self.names = {f"__label__{place}": label for place, label in enumerate(sorted(set(labels)))}
        codes = {label: code for code, label in self.names.items()}
        self.lines = [f"{codes[label]} {text}\n" for text, label in zip(texts, labels, strict=True)]
        random.Random(0).shuffle(self.lines)
        cut = len(self.lines) // 5
        for name, lines in (("all", self.lines), ("valid", self.lines[:cut]), ("rest", self.lines[cut:])):
            (self.folder / name).write_text("".join(lines), "utf-8")

    def train(self, texts, labels):
        import fasttext

        settings = {"wordNgrams": 2, "epoch": 25, "lr": 0.5, "dim": 10 if len(self.names) <= 10 else 100}
        self.model = fasttext.train_supervised(str(self.folder / "all"), thread=thread_count(), verbose=0, **settings)

    def predict(self, texts):
        return [self.names[found[0]] for found in self.model.predict(texts)[0]]

    def size_bytes(self):
        self.model.save_model(str(self.folder / "model"))
        return (self.folder / "model").stat().st_size


class FastTextAutotune(FastText):
    """Searches for the budget, validating on a fifth of the training rows, and then trains on all of them."""

    # With under ten threads, fastText leaves part of its matrix unset. This has glibc hand each trial zeroed pages.
    environment = {"MALLOC_MMAP_THRESHOLD_": "65536"}

    def train(self, texts, labels):
        import fasttext

        search = {"autotuneValidationFile": str(self.folder / "valid"), "autotuneDuration": BUDGET_SECONDS}
        quiet = {"thread": thread_count(), "verbose": 0}
        found = fasttext.train_supervised(str(self.folder / "rest"), **quiet, **search).f.getArgs()
        best = {name: getattr(found, name) for name in ("lr", "dim", "epoch", "wordNgrams", "minn", "maxn", "bucket")}
        self.model = fasttext.train_supervised(str(self.folder / "all"), **quiet, **best)


class ScikitLearn(Tool):
    def prepare(self, texts):
        return list(map(spaced_han, texts))

    def train(self, texts, labels):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"[\u4e00-\u9fff]|\b\w\w+\b")
        self.model = make_pipeline(words, LinearSVC()).fit(texts, labels)

    def predict(self, texts):
        return self.model.predict(texts).tolist()


class SentenceTransformers(Tool):
    """The same encoder in PyTorch, cut at 256 tokens, on as many random rows as the budget allows."""

    test_rows = 1000

    def train(self, texts, labels):
        from sentence_transformers import SentenceTransformer
        from sklearn.linear_model import LogisticRegressionCV

        from tellwhich.features.encoder.defaults import ENGLISH
        from tellwhich.features.encoder.language import default_encoder

        started, name = time.perf_counter(), default_encoder(texts)
        self.encoder, self.prompt = SentenceTransformer(name, device="cpu"), "query: " * (name == ENGLISH)
        self.encoder.max_seq_length = 256
        order, parts = np.random.default_rng(0).permutation(len(texts)), []
        while (done := sum(map(len, parts))) < len(texts) and time.perf_counter() - started < 0.85 * BUDGET_SECONDS:
            parts.append(self.embed([texts[row] for row in order[done : done + 250]]))
        vectors = np.vstack(parts)
        self.centre, self.spread = vectors.mean(axis=0), vectors.std()
        self.spread = (vectors - self.centre).std() * vectors.shape[1] ** 0.5
        self.model = LogisticRegressionCV(Cs=[3, 10, 30], cv=3, max_iter=200)
        self.model.fit((vectors - self.centre) / self.spread, [labels[row] for row in order[: len(vectors)]])

    def embed(self, texts):
        return self.encoder.encode(texts, prompt=self.prompt, normalize_embeddings=True)

    def predict(self, texts):
        return self.model.predict((self.embed(texts) - self.centre) / self.spread).tolist()

    def size_bytes(self):
        return super().size_bytes() + sum(4 * parameter.numel() for parameter in self.encoder.parameters())


def distil_static_model(name):
    from model2vec.distill import distill

    distill(name).save_pretrained(STATIC_MODELS / name)


class Model2Vec(Tool):
    """Its classifier as it comes, on a static model that is distilled beforehand from tellwhich's first encoder."""

    def before_training(self, texts, labels):
        from model2vec import StaticModel
        from model2vec.train import StaticModelForClassification

        from tellwhich.features.encoder.language import default_encoder

        name = default_encoder(texts)
        if not (STATIC_MODELS / name).exists():
            # In another process, so that the encoder is no part of the peak memory.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                process.submit(distil_static_model, name).result()
        static_model = StaticModel.from_pretrained(STATIC_MODELS / name)
        self.new_classifier = partial(StaticModelForClassification.from_static_model, model=static_model)

    def train(self, texts, labels):
        self.model = self.new_classifier().fit(texts, labels).to_pipeline()

    def predict(self, texts):
        return self.model.predict(texts).tolist()

    def size_bytes(self):
        self.model.save_pretrained(self.folder / "model")
        return folder_bytes(self.folder / "model")


class AutoGluon(Tool):
    """Its tabular predictor as it comes, told that the one column is text."""

    def prepare(self, texts):
        import pandas as pd

        # It drops words of one character, so each Chinese one gets a second.
        return pd.DataFrame({"text": [_HAN.sub(r" \1_ ", text) for text in texts]})

    def train(self, texts, labels):
        from autogluon.tabular import FeatureMetadata, TabularPredictor

        as_text = FeatureMetadata({"text": "object"}, type_group_map_special={"text": ["text"]})
        self.model = TabularPredictor("label", path=self.folder / "model", verbosity=0)
        self.model.fit(texts.assign(label=labels), time_limit=BUDGET_SECONDS, feature_metadata=as_text)
        self.model.persist()

    def predict(self, texts):
        return self.model.predict(texts).tolist()

    def size_bytes(self):
        return folder_bytes(Path(self.model.clone_for_deployment(str(self.folder / "deployed"))))


TOOLS = {
    "tellwhich": Tellwhich,
    "tellwhich-30s": TellwhichHurried,
    "tellwhich-600s": TellwhichPatient,
    "tellwhich-ngrams": TellwhichNgrams,
    "tellwhich-fast": TellwhichFast,
    "fasttext": FastText,
    "fasttext-autotune": FastTextAutotune,
    "scikit-learn": ScikitLearn,
    "sentence-transformers": SentenceTransformers,
    "model2vec": Model2Vec,
    "autogluon": AutoGluon,
}
