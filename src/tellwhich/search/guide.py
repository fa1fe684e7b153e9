"""The flowchart in step 2.5 of Google's text classification guide."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from tellwhich.features.ngrams.words import spoken_words

# The guide's own limits, on the ratio of samples to words per sample and on the number of features.
SEQUENCE_RATIO = 1_500
SCRATCH_RATIO = 15_000
TOP_K = 20_000
# The median length is measured on an even sample of the texts, and on only the start of a huge one.
MEASURED_ROWS = 5_000
MEASURED_CHARACTERS = 100_000


@dataclass(frozen=True)
class Advice:
    median_words: float
    ratio: float
    family: str
    settings: dict[str, Any]
    reasoning: str


def advise(texts: Sequence[str], rows: int) -> Advice:
    sample = texts[:: len(texts) // MEASURED_ROWS + 1]
    words = median(len(spoken_words(text[:MEASURED_CHARACTERS])) for text in sample)
    ratio = rows / max(1, words)
    opening = f"{rows:,} samples over a median of {words:g} words per sample gives a ratio of {ratio:,.0f}."
    if ratio < SEQUENCE_RATIO:
        settings = {"words": (1, 2), "values": "tfidf", "top_k": TOP_K, "select": "f_classif"}
        branch = "Below 1,500, Google's guide takes word 1-2-grams, TF-IDF, the top 20,000 by f_classif, and an MLP."
        return Advice(words, ratio, "mlp", settings, f"{opening} {branch}")
    branch = "From 1,500, Google's guide takes the top 20,000 words as sequences, and a sepCNN. "
    if ratio < SCRATCH_RATIO:
        settings = {"top_k": TOP_K, "embeddings": "tuned"}
        branch += "Below 15,000 it fine-tunes pretrained embeddings."
    else:
        settings = {"top_k": TOP_K, "embeddings": "scratch"}
        branch += "From 15,000 it learns embeddings from scratch."
    return Advice(words, ratio, "sepcnn", settings, f"{opening} {branch}")
