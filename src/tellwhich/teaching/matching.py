"""A teacher that matches texts to the classes: by their names, by any labelled rows, and then by each other.

It reads the same shuffled texts that an encoder's head learns from, so no text's word order reaches a student.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.data.origins import Origin
from tellwhich.data.phrases import catch_alls, class_phrases
from tellwhich.data.targets import targets_of
from tellwhich.families.protocol import NO_ROWS, Job
from tellwhich.features.encoder.frozen import Encoder
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.dense import unit_length

# Every figure here was chosen on training rows of thirteen public sets, and of skewed copies of some.
NAME_TEMPLATES = ("{}", "This is about {}.", "This text is {}.")  # Their mean is steadier than the bare name.
NAME_TOKENS = 128
LATER_ENCODER_WEIGHT = 0.7  # Beside the first encoder's.
# A name that is near the mean text is likelier to be common, but may also just be vague. So it gets half the benefit.
COMMONNESS_WEIGHT = 0.5
CATCH_ALL_LEVEL = 0.7  # A text is `other` if its best match is under this share of the usual best match.
LEAST_USUAL_MATCH = 0.7  # In spreads. Without it, a lone class beside `other` would take half of the texts.
CATCH_ALL_PHRASE = "other"  # Its own name, such as `not spam`, could be nearer to the class that it denies.
RIDGE = 1.0
# How well names are expected to explain the labels, and the evidence that this counts as, in rows.
USUAL_NAME_SLOPE, NAME_SLOPE_ROWS = 0.25, 4
# Texts that match a class's name make its labelled rows up to so many. Without them, one stray example would outweigh
# the name, and a class without any would lose to all the others.
STAND_IN_ROWS = 4
ROWLESS_SHARE = 0.5  # For a class with no row, they come to at least this share of the usual class's rows.
TELLING_DRAW_ROWS = 10  # So many random rows say more of how common a catch-all is than its name can.
SHARPNESS = 3.0  # Scores with a spread of one, times this, are logits.
LABELLED_WEIGHT = 30.0  # Of a labelled row in its class's mean, beside a guessed one.
# The classes' means drift towards whatever the texts are about, which need not be what the labels are about. So they
# are taken only once, and the first scores keep a say. It grows with the labels, from this much at eight a class.
FIRST_SCORES_WEIGHT, FIRST_SCORES_ROWS = 0.6, 8
USUAL_TAGS = 1.3  # In a multi-label row, where no labelled row shows otherwise.
USUAL_TAGS_ROWS = 10
TINY = 1e-9


@dataclass(frozen=True)
class View:
    """One encoder's last layer, for the rows that the teacher knows."""

    encoder: Encoder
    embeddings: np.ndarray


class Matcher:
    """`rows` are the job's rows that the views hold: every labelled one, and the pool."""

    def __init__(self, job: Job, views: Sequence[View], rows: np.ndarray, pool: np.ndarray) -> None:
        self.targets = job.targets
        self.places = np.zeros(len(job), np.int64)
        self.places[rows] = np.arange(len(rows))
        self.pool = self.places[pool]
        self.is_catch_all = np.array(catch_alls(job.classes, job.descriptions))
        self.name_scores, spreads = _name_scores(job, views, self.is_catch_all)
        # How much each encoder sees of what tells the classes apart, where the one that sees most has 1.
        self.insight = (spreads + TINY) / (spreads.max() + TINY)
        self.vectors = joined_vectors(views)
        self.by_names = self._guesses(self.name_scores, NO_ROWS, self._truth(NO_ROWS))

    def __call__(self, train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if not len(train):
            return self.by_names
        truth = self._truth(train)
        return self._guesses(self._first_scores(train, truth), train, truth)

    def _guesses(self, first_scores: np.ndarray, train: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Return the pool's probabilities, from the first scores and from the mean texts of the classes they give."""
        labelled, weights = self.places[train], self.targets.weights[train]
        tags_per_row = (truth.sum() + USUAL_TAGS * USUAL_TAGS_ROWS) / (len(truth) + USUAL_TAGS_ROWS)
        first = self._standardised(first_scores)
        memberships = self._probabilities(first[self.pool], tags_per_row)
        memberships *= memberships.max(axis=1, keepdims=True) ** 2  # A doubtful row says little of any class.
        memberships = np.vstack([memberships, LABELLED_WEIGHT * truth * weights[:, None]])
        by_means = self._standardised(self._closeness_to_means(np.r_[self.pool, labelled], memberships))

        people_per_class = np.count_nonzero(self.targets.origins[train] != Origin.GUESSED) / truth.shape[1]
        first_weight = FIRST_SCORES_WEIGHT * max(1, people_per_class / FIRST_SCORES_ROWS) ** 0.5
        scores = self._standardised(by_means + first_weight * first)
        return self._probabilities(scores[self.pool], tags_per_row)

    def _truth(self, rows: np.ndarray) -> np.ndarray:
        labels = self.targets.labels[rows]
        marked = labels if self.targets.multi_label else labels[:, None] == np.arange(len(self.targets.classes))
        return marked.astype(np.float32)

    def _first_scores(self, train: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Trust the names as far as they explain the labels, and learn what they leave unexplained."""
        from sklearn.linear_model import Ridge

        labelled, weights = self.places[train], self.targets.weights[train]
        by_name = self.name_scores[labelled]
        evidence = NAME_SLOPE_ROWS * truth.shape[1]
        varying = by_name - by_name.mean(axis=0)
        slope = max(0, ((varying * truth).sum() + evidence * _usual_slope(truth)) / ((varying**2).sum() + evidence))

        counts = truth.sum(axis=0)
        trust = min(1, slope / _usual_slope(truth))
        for_rowless = max(STAND_IN_ROWS, ROWLESS_SHARE * np.median(counts))
        lacking_rows = np.where(counts > 0, trust * np.maximum(0, STAND_IN_ROWS - counts), for_rowless)
        if len(self.targets.may_score(train)) >= TELLING_DRAW_ROWS:
            lacking_rows[self.is_catch_all] = 0
        stand_ins, their_truth, their_weights = self._stand_ins(lacking_rows)
        rows = np.r_[labelled, stand_ins]
        unexplained = np.vstack([truth, their_truth]) - slope * self.name_scores[rows]
        ridge = Ridge(RIDGE).fit(self.vectors[rows], unexplained, np.r_[weights, their_weights])
        return slope * self.name_scores + ridge.predict(self.vectors)

    def _stand_ins(self, lacking_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return rows of the pool, their truth by the names alone, and weights that add up to what each class lacks."""
        best, sureness = self.by_names.argmax(axis=1), self.by_names.max(axis=1) ** 2
        is_named = self.name_scores.any(axis=0)
        truth = self.by_names > 0.5 if self.targets.multi_label else best[:, None] == np.arange(len(lacking_rows))
        totals = np.bincount(best, sureness, minlength=len(lacking_rows))
        weights = (lacking_rows * is_named)[best] * sureness / (totals[best] + TINY)
        useful = np.flatnonzero(weights)
        return self.pool[useful], truth[useful].astype(np.float32), weights[useful].astype(np.float32)

    def _closeness_to_means(self, rows: np.ndarray, memberships: np.ndarray) -> np.ndarray:
        """Return minus half of each row's squared distance from each class's mean, but for a constant."""
        means = memberships.T @ self.vectors[rows] / (memberships.sum(axis=0)[:, None] + TINY)
        return self.vectors @ means.T - (means**2).sum(axis=1) / 2

    def _standardised(self, scores: np.ndarray) -> np.ndarray:
        """Where the classes compete, only their differences within a row matter."""
        centred = scores - (scores.mean() if self.targets.multi_label else scores.mean(axis=1, keepdims=True))
        return centred / (centred.std() + TINY)

    def _probabilities(self, scores: np.ndarray, tags_per_row: float) -> np.ndarray:
        from scipy.special import expit, softmax

        if not self.targets.multi_label:
            return softmax(SHARPNESS * scores, axis=1)
        threshold = np.quantile(scores, max(0.0, 1 - tags_per_row / scores.shape[1]))
        return expit(SHARPNESS * (scores - threshold)).astype(np.float32)


def guesses_by_names(
    descriptions: Mapping[str, str], multi_label: bool, views: Sequence[View], texts: int
) -> np.ndarray:
    """Return each text's probabilities by the classes' names and descriptions alone, or zeros if those say nothing."""
    classes = list(descriptions)
    says_something = zip(class_phrases(classes, descriptions), catch_alls(classes, descriptions), strict=True)
    if not views or not any(phrase and not is_rest for phrase, is_rest in says_something):
        return np.zeros((texts, len(classes)), np.float32)
    targets = targets_of([], classes, multi_label).followed_by_unlabelled(texts)
    job = Job(FeatureStore.of_texts([""] * texts), targets, Relations.none(texts), descriptions=descriptions)
    return Matcher(job, views, rows=np.arange(texts), pool=np.arange(texts)).by_names


def _usual_slope(truth: np.ndarray) -> float:
    """With more classes, each column of the truth varies less."""
    return USUAL_NAME_SLOPE * (2 / truth.shape[1]) ** 0.5


def joined_vectors(views: Sequence[View]) -> np.ndarray:
    first, *later = (unit_length(view.embeddings - view.embeddings.mean(axis=0)) for view in views)
    return unit_length(np.hstack([first, *(LATER_ENCODER_WEIGHT * own for own in later)]))


def _name_scores(job: Job, views: Sequence[View], catch_all: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how well each row matches each class's phrase, with a spread of one. A class without one gets zeros.

    Also return how widely each view's matches spread. They do so only if the encoder sees something of the names in
    the texts: one encoder sees sentiment, say, and another only topics.
    """
    phrases = [CATCH_ALL_PHRASE if is_rest else own for own, is_rest in zip(job.phrases(), catch_all, strict=True)]
    phrased = np.array(list(map(bool, phrases)))
    scores = np.zeros((len(views[0].embeddings), len(phrases)), np.float32)
    if not (phrased & ~catch_all).any():
        return scores, np.ones(len(views))
    by_view = [_matches(view, [phrase for phrase in phrases if phrase]) for view in views]
    spreads = np.array([matches.std(axis=0).mean() for matches in by_view])
    scores[:, phrased] = sum(spread * matches for spread, matches in zip(spreads, by_view, strict=True))
    if catch_all.any():
        scores[:, ~catch_all] -= scores[:, ~catch_all].mean()
        named = scores[:, ~catch_all]
        scores[:, catch_all] = CATCH_ALL_LEVEL * max(named.max(axis=1).mean(), LEAST_USUAL_MATCH * named.std())
    return scores / (scores.std() + TINY), spreads


def _matches(view: View, phrases: list[str]) -> np.ndarray:
    """Return the cosines between texts and phrases, with each side measured from its own mean."""
    worded = [template.format(phrase) for phrase in phrases for template in NAME_TEMPLATES]
    by_template = view.encoder.embed(worded, min(NAME_TOKENS, view.encoder.most_tokens))[:, -1]
    names = unit_length(by_template.reshape(len(phrases), len(NAME_TEMPLATES), -1).mean(axis=1))
    centre = view.embeddings.mean(axis=0)
    texts = view.embeddings - centre
    apart = names - (names.mean(axis=0) if len(names) > 1 else unit_length(centre))
    usual_lengths = np.linalg.norm(apart, axis=1).mean() * np.linalg.norm(texts, axis=1).mean()
    commonness = apart @ centre / (usual_lengths + TINY)
    return unit_length(texts) @ unit_length(apart).T + COMMONNESS_WEIGHT * commonness
