"""The parts of a page about a model, each built from results that are already measured."""

from collections.abc import Sequence
from dataclasses import replace

from tellwhich.base.display import Block, Grid, megabytes, percent
from tellwhich.evaluation.metrics import METRICS, shown
from tellwhich.evaluation.mistakes import confused_pairs
from tellwhich.evaluation.scorecard import SHOWN_PAIRS, Scorecard
from tellwhich.model.classifier import Model
from tellwhich.model.record import RARE_CLASS_NOTE, SKIPPED, Record
from tellwhich.pages.charts import Chart, bars
from tellwhich.report.layout import FIRST_ROWS, MOST_UNFOLDED_ROWS, Section
from tellwhich.report.learning_charts import learning_charts
from tellwhich.report.matrix import confusion_matrix
from tellwhich.report.mistakes import QuotedMistake
from tellwhich.report.names import Names
from tellwhich.report.opening import weakest_first
from tellwhich.report.trust_charts import trust_charts
from tellwhich.workflow.probes import LengthBand, Mistake, TrainingFindings, TypoResult, Weaknesses
from tellwhich.workflow.suspecting import PredictedRows

FEWEST_TYPO_ROWS = 10


def each_label(card: Scorecard) -> Section:
    """It is the command's table, with the weakest label first and its F1 beside its name."""
    grid = card.class_grid()
    label_rows, average_rows = grid.rows[: len(card.classes)], grid.rows[len(card.classes) :]
    row_of = dict(zip(card.classes, label_rows, strict=True))
    ranked = replace(grid, rows=[*(row_of[label] for label in weakest_first(card)), *average_rows])
    ranked = ranked.with_columns(list(dict.fromkeys([grid.head[0], "F1", *grid.head])))

    sentence = "The weakest label comes first. Only rows that were scored are counted."
    if len(ranked.rows) > MOST_UNFOLDED_ROWS:
        sentence = f"These are the {FIRST_ROWS} weakest labels. Only rows that were scored are counted."
    terms = [*ranked.head, "averages"]
    return Section("Each label", [sentence], terms=terms).with_table(f"All {len(card.classes):,} labels", ranked)


def confusions(card: Scorecard, quoted: PredictedRows | None, suspects_command: str = "") -> Section:
    """It is empty where a row can have several labels."""
    title = "What is taken for what"
    if card.outcome.multi_label:
        return Section(title)
    confusion = card.outcome.confusion()
    blocks: list[Block] = []
    pairs = confused_pairs(confusion, SHOWN_PAIRS)
    if pairs and len(card.classes) > 2:
        mistakes = int((~card.outcome.right()).sum())
        rows = [
            [f"{card.classes[first]} ↔ {card.classes[second]}", f"{count:,}", percent(count / mistakes)]
            for first, second, count in pairs
        ]
        blocks.append("These pairs are most often taken for each other, in either direction.")
        blocks.append(Grid(["labels", "rows", "of mistakes"], rows))

    matrix = confusion_matrix(confusion, card.classes, quoted, suspects_command)
    sentences = ["Below, each row is a true label, and each column what was predicted."]
    if len(matrix.labels) < len(card.classes):
        sentences.append(f"They are the {len(matrix.labels)} most confused of {len(card.classes):,} labels.")
    if quoted:
        sentences.append("Choose a number to see its texts.")
    return Section(title, [*blocks, " ".join(sentences)], matrix=matrix)


def surest_mistakes(mistakes: Sequence[Mistake], names: Names) -> Section:
    title = "Its surest mistakes"
    if not mistakes:
        return Section(title)
    blocks = ["Where a model is sure and disagrees, often the label is what is wrong."]
    if any(mistake.explanation is None and not mistake.late for mistake in mistakes):
        blocks.append("Some have no highlights, since no version of the model was kept that had not seen them.")
    late = sum(mistake.late for mistake in mistakes)
    lacks = [f"the highlighted words in {late} of the {len(mistakes)} surest mistakes"] if late else []
    quotes = [QuotedMistake.of(mistake, names) for mistake in mistakes]
    return Section(title, blocks, mistakes=quotes, terms=["confidence"], late=lacks)


def robustness(weaknesses: Weaknesses) -> Section:
    section = Section("Where it weakens", charts=[_length_chart(weaknesses)])
    typos = weaknesses.typos
    if typos is None or typos.wanted_rows < FEWEST_TYPO_ROWS:
        return replace(section, blocks=["There were too few unseen rows to test it under typos."])
    if typos.rows < FEWEST_TYPO_ROWS:
        return replace(section, late=["the test under typos"])
    return replace(section, charts=[*section.charts, _typo_chart(typos)])


def _length_chart(weaknesses: Weaknesses) -> Chart:
    bands = weaknesses.length_bands
    measured, scored = sum(band.rows for band in bands), len(weaknesses.predicted.rows)
    texts = f"A sample of {measured:,} of the {scored:,} scored texts" if measured < scored else "The scored texts"
    by_length = {_band_name(band): band.accuracy for band in bands}
    return bars("Accuracy by length", f"{texts}, in groups of about equal number.", by_length, share=True)


def _band_name(band: LengthBand) -> str:
    if band.fewest_words == band.most_words:
        return f"{band.fewest_words:,} words"
    return f"{band.fewest_words:,}–{band.most_words:,} words"


def _typo_chart(typos: TypoResult) -> Chart:
    by_rate = {_rate_name(rate): accuracy for rate, accuracy in typos.accuracy_by_rate.items()}
    caption = (
        f"A test on {typos.rows:,} unseen texts, with letters dropped, doubled or swapped. Compare the bars with each "
        "other: the first need not match the overall score."
    )
    if typos.rows < typos.wanted_rows:
        caption += " There was no time for more texts."
    return bars("Accuracy under typos", caption, by_rate, share=True)


def _rate_name(rate: float) -> str:
    return f"typos in {rate:.0%} of words" if rate else "as written"


def trust(card: Scorecard, model: Model) -> Section:
    terms = ["confidence", "precision", "recall"]
    return Section("How far to trust a prediction", charts=trust_charts(card, model), terms=terms)


def scores(card: Scorecard) -> Section:
    grid = card.headline_grid()
    terms = [*(row[0] for row in grid.rows), "95% interval"]
    return Section("Scores", [grid], terms=terms)


def candidates(record: Record, metric: str, texts_per_second: list[float | None], names: Names) -> Section:
    head = ["candidate", "outcome", METRICS[metric], "training", "texts a second", "size"]
    rows = []
    for candidate, speed in zip(record.candidates, texts_per_second, strict=False):
        if candidate.outcome == SKIPPED:
            continue
        row = [
            candidate.name,
            candidate.outcome,
            "-" if candidate.score is None else shown(metric, candidate.score),
            f"{candidate.seconds:.1f} s",
            _shown_speed(speed),
            megabytes(candidate.size_bytes),
        ]
        rows.append(row)
    blocks: list[Block] = ["Each was scored on rows that it had not seen.", Grid(head, rows, left=2)]
    late = ["the candidates' speeds"] if None in texts_per_second else []
    notes = names.discreet(note for note in record.notes if note != RARE_CLASS_NOTE)  # The page opens with that one.
    return Section("Candidates", [*blocks, *notes], terms=record.terms_of_candidates(), late=late)


def _shown_speed(texts_per_second: float | None) -> str:
    if not texts_per_second:
        return "-"
    to_two_digits = float(f"{texts_per_second:.2g}")
    return f"{to_two_digits:,.0f}"


def learning(findings: TrainingFindings) -> Section:
    charts = learning_charts(findings.model.record, findings.scorecard, findings.learning_curve)
    titles = " ".join(chart.title.lower() for chart in charts)
    terms = [term for term in ("epoch", "loss", "n-grams") if term in titles]
    late = ["the learning curve"] if findings.curve_is_late else []
    return Section("How it learned", charts=charts, terms=terms, late=late)
