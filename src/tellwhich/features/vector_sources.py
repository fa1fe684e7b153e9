"""Where word vectors come from: a file, a pretrained encoder, or training on the user's own texts."""

from pathlib import Path
from typing import Any

import numpy as np

from tellwhich.errors import InputError, require_choice, require_extra
from tellwhich.features.encoder import load_encoder
from tellwhich.features.language import default_encoder
from tellwhich.features.words import words
from tellwhich.files import PathLike, replacing

METHODS = ("skip-gram", "subword", "doc2vec")
DOCUMENT_PREFIX = "*dt_"  # gensim's mark for a document's vector among words'.
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
ENCODER_DIMENSIONS = 200


def load_vectors(path: PathLike) -> Any:
    """Return gensim's KeyedVectors from a GloVe, word2vec or fastText file, in text or binary form."""
    require_extra("vectors", "gensim")
    from gensim import utils
    from gensim.models import KeyedVectors, fasttext

    try:
        name = str(Path(path).resolve(strict=True))  # gensim would also open an address.
        with utils.open(name, "rb") as file:
            header, second = file.readline(200_000), file.read(2000)
        if header.startswith(FASTTEXT_MAGIC):
            return fasttext.load_facebook_vectors(name)
        counted = len(header.split()) == 2 and all(part.isdigit() for part in header.split())
        binary = counted and bool(second.partition(b" ")[2][:24].partition(b"\n")[0].strip(b"0123456789.eE+- \r"))
        return KeyedVectors.load_word2vec_format(name, binary=binary, no_header=not counted, unicode_errors="replace")
    except (OSError, ValueError, EOFError, NotImplementedError, AssertionError, TypeError) as error:
        raise InputError(
            f"{path} cannot be read as word vectors ({str(error)[:100]}).", "Give a GloVe, word2vec or fastText file."
        ) from error


def train_vectors(texts: list[str], method: str, dimensions: int = 100, epochs: int = 10, seed: int = 0) -> Any:
    """Return a gensim model. It trains on one thread, since only then does a seed repeat a run."""
    require_choice("way to train vectors", method, METHODS)
    require_extra("vectors", "gensim")
    from gensim import models

    sentences = list(map(words, texts))
    if not any(sentences):
        raise InputError("There are no words to train vectors on.", "Check the text column.")
    settings = {"vector_size": dimensions, "epochs": epochs, "seed": seed, "workers": 1}
    settings["min_count"] = 1 + (sum(map(len, sentences)) > 20_000)
    if method == "doc2vec":
        documents = [models.doc2vec.TaggedDocument(found, [str(row)]) for row, found in enumerate(sentences, 1)]
        return models.Doc2Vec(documents, dm=0, dbow_words=1, **settings)
    if method == "subword":
        return models.FastText(sentences, sg=1, bucket=100_000, **settings)
    return models.Word2Vec(sentences, sg=1, **settings)


def save_vectors(model: Any, path: PathLike) -> None:
    """Write fastText's binary form for subword vectors, and otherwise word2vec's text form."""
    from gensim import models

    with replacing(path) as scratch:
        if isinstance(model, models.FastText):
            models.fasttext.save_facebook_model(model, str(scratch))
        elif isinstance(model, models.Doc2Vec):
            model.save_word2vec_format(str(scratch), doctag_vec=True, prefix=DOCUMENT_PREFIX)
        else:
            model.wv.save_word2vec_format(str(scratch))


def vectors_for(vocabulary: list[str], source: str, texts: list[str], seed: int) -> np.ndarray:
    """Return a row per word, of zeros where the source lacks it. `source` is a file, a method or an encoder."""
    if source in METHODS or Path(source).is_file():
        known = train_vectors(texts, source, seed=seed).wv if source in METHODS else load_vectors(source)
        rows = np.zeros((len(vocabulary), known.vector_size), np.float32)
        for row, word in enumerate(vocabulary):
            if (form := next((form for form in (word, word.capitalize()) if form in known), None)) is not None:
                rows[row] = known[form]
        return rows
    if source.endswith((".txt", ".vec", ".bin", ".gz")):
        raise InputError(f"There is no file {source}.", "Check its name and folder.")
    encoder = load_encoder(default_encoder(texts) if source == "encoder" else source)
    rows = encoder.embed(vocabulary, 16)[:, -1]
    rows -= rows.mean(axis=0)
    # The leading principal components keep nearly all of the meaning, and the model is half the size.
    return rows @ np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :ENCODER_DIMENSIONS]
