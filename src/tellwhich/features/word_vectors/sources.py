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
# So much of a file is read to tell its form. A first line can hold a whole vector.
FIRST_LINE_BYTES = 200_000
FOLLOWING_BYTES = 2_000
SNIFFED_VECTOR_BYTES = 24
SUBWORD_BUCKETS = 100_000
FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz")  # A source so named is meant as a file, and is no encoder's name.
ENCODER_DIMENSIONS = 200
TOKENS_PER_WORD = 16


def load_vectors(path: PathLike) -> Any:
    """Return gensim's KeyedVectors from a GloVe, word2vec or fastText file, in text or binary form."""
    require_extra("vectors", "gensim")
    from gensim import utils
    from gensim.models import KeyedVectors

    try:
        name = str(Path(path).resolve(strict=True))  # gensim would also open an address.
        with utils.open(name, "rb") as file:
            first_line = file.readline(FIRST_LINE_BYTES)
            following = file.read(FOLLOWING_BYTES)
        if first_line.startswith(FASTTEXT_MAGIC):
            return _fasttext_vectors(name)
        has_header = _is_word2vec_header(first_line)
        binary = has_header and _starts_with_binary_vector(following)
        return KeyedVectors.load_word2vec_format(
            name, binary=binary, no_header=not has_header, unicode_errors="replace"
        )
    except Exception as error:  # Whatever a damaged or foreign file provokes, in whichever parser or decompressor.
        raise InputError(
            f"{path} cannot be read as word vectors ({str(error)[:100]}).", "Give a GloVe, word2vec or fastText file."
        ) from error


def _is_word2vec_header(line: bytes) -> bool:
    """It gives the numbers of words and of dimensions. A GloVe file has none."""
    parts = line.split()
    return len(parts) == 2 and all(part.isdigit() for part in parts)


def _starts_with_binary_vector(contents: bytes) -> bool:
    """Say whether what follows the first word is anything but numbers written out."""
    _, _, after_word = contents.partition(b" ")
    vector_start, _, _ = after_word[:SNIFFED_VECTOR_BYTES].partition(b"\n")
    return bool(vector_start.strip(b"0123456789.eE+- \r"))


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
    every_use = []
    for word, count in word_counts(sentences).items():
        every_use += [word] * count
    if method == "doc2vec":
        return _trained_on_documents(models.Doc2Vec(dm=0, dbow_words=1, **settings), sentences, every_use)
    if method == "subword":
        return _trained_on_words(models.FastText(sg=1, bucket=SUBWORD_BUCKETS, **settings), sentences, every_use)
    return _trained_on_words(models.Word2Vec(sg=1, **settings), sentences, every_use)


def _trained_on_words(model: Any, sentences: list[list[str]], every_use: list[str]) -> Any:
    model.build_vocab([every_use])
    model.train(sentences, total_examples=len(sentences), epochs=model.epochs)
    return model


def _trained_on_documents(model: Any, sentences: list[list[str]], every_use: list[str]) -> Any:
    from gensim.models.doc2vec import TaggedDocument

    documents = [TaggedDocument(sentence, [str(number)]) for number, sentence in enumerate(sentences, 1)]
    # The vocabulary has to see every tag as well. The first tag brings all of the words.
    first = TaggedDocument(every_use, documents[0].tags)
    others = [TaggedDocument([], document.tags) for document in documents[1:]]
    model.build_vocab([first, *others])
    model.train(documents, total_examples=len(documents), epochs=model.epochs)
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
    if source in METHODS:
        return _looked_up(vocabulary, train_vectors(texts, source, seed=seed).wv)
    if Path(source).is_file():
        return _looked_up(vocabulary, load_vectors(source))
    if source.endswith(FILE_SUFFIXES):
        raise InputError(f"There is no file {source}.", "Check its name and folder.")
    return _from_encoder(vocabulary, default_encoder(texts) if source == "encoder" else source)


def _looked_up(vocabulary: list[str], known: Any) -> np.ndarray:
    """`known` is gensim's KeyedVectors. Our words are in lower case, and it may have one only with a capital."""
    vectors = np.zeros((len(vocabulary), known.vector_size), np.float32)
    for place, word in enumerate(vocabulary):
        if word in known:
            vectors[place] = known[word]
        elif word.capitalize() in known:
            vectors[place] = known[word.capitalize()]
    return vectors


def _from_encoder(vocabulary: list[str], name: str) -> np.ndarray:
    by_layer = load_encoder(name).embed(vocabulary, TOKENS_PER_WORD)
    vectors = by_layer[:, -1]
    vectors -= vectors.mean(axis=0)
    # The leading principal components keep nearly all of the meaning, and the model is half the size.
    _, weakest_first = np.linalg.eigh(vectors.T @ vectors)
    strongest_first = weakest_first[:, ::-1]
    return vectors @ strongest_first[:, :ENCODER_DIMENSIONS]
