"""Where word vectors come from: a file, a pretrained encoder, or training on the user's own texts."""

import io
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from tellwhich.base.errors import InputError, require_choice, require_extra
from tellwhich.base.files import PathLike, replacing
from tellwhich.features.encoder.frozen import load_encoder
from tellwhich.features.encoder.language import default_encoder
from tellwhich.features.word_vectors.vectors import shareable_sentences, word_counts

METHODS = ("skip-gram", "subword", "doc2vec")
DOCUMENT_PREFIX = "*dt_"  # gensim's mark for a document's vector among words'.
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
ENCODER_DIMENSIONS = 200


def load_vectors(path: PathLike) -> Any:
    """Return gensim's KeyedVectors from a GloVe, word2vec or fastText file, in text or binary form."""
    require_extra("vectors", "gensim")
    from gensim import utils
    from gensim.models import KeyedVectors

    try:
        name = str(Path(path).resolve(strict=True))  # gensim would also open an address.
        with utils.open(name, "rb") as file:
            header, second = file.readline(200_000), file.read(2000)
        if header.startswith(FASTTEXT_MAGIC):
            return _fasttext_vectors(name)
        counted = len(header.split()) == 2 and all(part.isdigit() for part in header.split())
        binary = counted and bool(second.partition(b" ")[2][:24].partition(b"\n")[0].strip(b"0123456789.eE+- \r"))
        return KeyedVectors.load_word2vec_format(name, binary=binary, no_header=not counted, unicode_errors="replace")
    except Exception as error:  # Whatever a damaged or foreign file provokes, in whichever parser or decompressor.
        raise InputError(
            f"{path} cannot be read as word vectors ({str(error)[:100]}).", "Give a GloVe, word2vec or fastText file."
        ) from error


def _fasttext_vectors(name: str) -> Any:
    """gensim reads the matrix from the file's own descriptor, so a compressed file has to be unpacked first."""
    from gensim import utils
    from gensim.models import fasttext

    with Path(name).open("rb") as file:
        if file.read(len(FASTTEXT_MAGIC)) == FASTTEXT_MAGIC:
            return fasttext.load_facebook_vectors(name)
    with tempfile.TemporaryDirectory(prefix="tellwhich-") as folder:
        unpacked = Path(folder, "vectors.bin")
        with utils.open(name, "rb") as source, unpacked.open("wb") as target:
            shutil.copyfileobj(source, target)
        return fasttext.load_facebook_vectors(str(unpacked))


def train_vectors(texts: Sequence[str], method: str, dimensions: int = 100, epochs: int = 10, seed: int = 0) -> Any:
    """Return a gensim model. It trains on one thread, since only then does a seed repeat a run."""
    require_choice("way to train vectors", method, METHODS)
    require_extra("vectors", "gensim")
    from gensim import models

    sentences = shareable_sentences(texts, seed)  # A word's vector is made from its neighbours, and gives them away.
    if not any(sentences):
        raise InputError(
            "No word occurs in two different texts, so there are none to train vectors on.",
            "Check the text column, or give more texts.",
        )
    settings = {"vector_size": dimensions, "epochs": epochs, "seed": seed, "workers": 1, "min_count": 1}
    # gensim numbers equally common words by first use, and a word's number decides its place in a file and its
    # starting vector. So it is shown the words first in an order that no text has.
    counted = [word for word, count in word_counts(sentences).items() for _ in range(count)]
    if method == "doc2vec":
        model = models.Doc2Vec(dm=0, dbow_words=1, **settings)
        corpus = [models.doc2vec.TaggedDocument(found, [str(row)]) for row, found in enumerate(sentences, 1)]
        wordless = [document._replace(words=[]) for document in corpus]
        model.build_vocab([corpus[0]._replace(words=counted), *wordless[1:]])
    else:
        if method == "subword":
            model = models.FastText(sg=1, bucket=100_000, **settings)
        else:
            model = models.Word2Vec(sg=1, **settings)
        corpus = sentences
        model.build_vocab([counted])
    model.train(corpus, total_examples=len(corpus), epochs=epochs)
    return model


def save_vectors(model: Any, path: PathLike) -> None:
    """Write fastText's binary form for subword vectors, and otherwise word2vec's text form.

    A name such as x.gz is compressed accordingly, which is what gensim expects when it reads the file.
    """
    from gensim import models

    with replacing(path) as scratch, scratch.open("wb") as plain, _compressing(plain, path) as file:
        if isinstance(model, models.FastText):
            models.fasttext.save_facebook_model(model, file)
            return
        rows = list(zip(model.wv.index_to_key, model.wv.vectors, strict=True))
        if isinstance(model, models.Doc2Vec):
            rows += [(DOCUMENT_PREFIX + tag, model.dv[tag]) for tag in model.dv.index_to_key]
        file.write(f"{len(rows)} {model.vector_size}\n".encode())
        for name, vector in rows:
            file.write(f"{name} {' '.join(map(str, vector))}\n".encode(errors="replace"))


def require_compressor(path: PathLike) -> None:
    """Fail, before any training, if the name asks for a compression that is not installed."""
    require_extra("vectors", "gensim")
    _compressing(io.BytesIO(), path).close()


def _compressing(file: IO[bytes], path: PathLike) -> Any:
    from smart_open.compression import compression_wrapper

    try:
        return compression_wrapper(file, "wb", filename=str(path))
    except ImportError as error:
        raise InputError(
            f"Nothing installed can compress {path} ({error}).", "End its name with .gz, .bz2, .xz or .txt."
        ) from error


def vectors_for(vocabulary: list[str], source: str, texts: Sequence[str], seed: int) -> np.ndarray:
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
