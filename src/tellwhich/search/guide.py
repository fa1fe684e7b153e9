"""The flowchart in step 2.5 of Google's text classification guide."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from tellwhich.features.ngrams.words import spoken_words

SEQUENCE_RATIO, SCRATCH_RATIO = 1_500, 15_000
MEASURED_ROWS = 5_000


@dataclass(frozen=True)
class Advice:
    median_words: float
    ratio: float
    family: str
    settings: dict[str, Any]
    reasoning: str


def advise(texts: Sequence[str], rows: int) -> Advice:
    words = median(len(spoken_words(text[:100_000])) for text in texts[:: len(texts) // MEASURED_ROWS + 1])
    ratio = rows / max(1, words)
    opening = f"{rows:,} samples over a median of {words:g} words per sample gives a ratio of {ratio:,.0f}."
    if ratio < SEQUENCE_RATIO:
        settings = {"words": (1, 2), "values": "tfidf", "top_k": 20_000, "select": "f_classif"}
        branch = "Below 1,500, Google's guide takes word 1-2-grams, TF-IDF, the top 20,000 by f_classif, and an MLP."
        return Advice(words, ratio, "mlp", settings, f"{opening} {branch}")
    pretrained = ratio < SCRATCH_RATIO
    branch = "From 1,500, Google's guide takes the top 20,000 words as sequences, and a sepCNN. "
    branch += (
        "Below 15,000 it fine-tunes pretrained embeddings."
        if pretrained
        else "From 15,000 it learns embeddings from scratch."
    )
    settings = {"top_k": 20_000, "embeddings": "tuned" if pretrained else "scratch"}
    return Advice(words, ratio, "sepcnn", settings, f"{opening} {branch}")
