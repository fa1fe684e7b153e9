"""The parts of a page, each built from results that are already measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tellwhich.base.display import Block, Grid, megabytes
from tellwhich.evaluation.metrics import METRICS, shown
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.record import Record
from tellwhich.pages.charts import Chart, bars
from tellwhich.report.learning_charts import learning_charts
from tellwhich.report.matrix import Matrix, confusion_matrix
from tellwhich.report.mistakes import QuotedMistake
from tellwhich.report.trust_charts import trust_charts
from tellwhich.workflow.exploring import Exploration
from tellwhich.workflow.probes import LengthBand, Mistake, TypoResult
from tellwhich.workflow.suspecting import PredictedRows

MOST_UNFOLDED_ROWS = 16
FEWEST_TYPO_ROWS = 10


@dataclass(frozen=True)
class FoldedTable:
    """A long table behind a summary line."""

    summary: str
    grid: Grid


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = ()
    charts: Sequence[Chart] = ()
    folded: FoldedTable | None = None
    matrix: Matrix | None = None
    mistakes: Sequence[QuotedMistake] = ()
    points: Sequence[str] = ()  # A list that follows the blocks.

    @property
    def empty(self) -> bool:
        return not any([self.blocks, self.charts, self.folded, self.matrix, self.mistakes])

    def with_table(self, summary: str, grid: Grid) -> "Section":
        if len(grid.rows) > MOST_UNFOLDED_ROWS:
            return replace(self, folded=FoldedTable(summary, grid))
        return replace(self, blocks=[*self.blocks, grid])


def candidates(record: Record, metric: str, texts_per_second: list[float | None]) -> Section:
    head = ["candidate", "outcome", METRICS[metric], "training", "texts a second", "size"]
    rows = []
    for candidate, speed in zip(record.candidates, texts_per_second, strict=False):
        if candidate.score is None:
            continue
        row = [
            candidate.name,
            candidate.outcome,
            shown(metric, candidate.score),
            f"{candidate.seconds:.1f} s",
            _shown_speed(speed),
            megabytes(candidate.size_bytes),
        ]
        rows.append(row)
    table = Grid(head, rows, left=2)
    return Section("Candidates", ["Each was scored on rows that it had not seen.", table, *record.notes])


def _shown_speed(texts_per_second: float | None) -> str:
    if not texts_per_second:
        return "-"
    to_two_digits = float(f"{texts_per_second:.2g}")
    return f"{to_two_digits:,.0f}"


def scores(card: Scorecard) -> Section:
    section = Section("Scores", [card.headline_grid()])
    return section.with_table(f"All {len(card.classes):,} labels", card.class_grid())


def confusions(card: Scorecard, quoted: PredictedRows | None) -> Section:
    """It is empty where a row can have several labels."""
    title = "What is taken for what"
    if card.outcome.multi_label:
        return Section(title)
    matrix = confusion_matrix(card.outcome.confusion(), card.classes, quoted)
    sentences = []
    if len(matrix.labels) < len(card.classes):
        sentences.append(f"These are the {len(matrix.labels)} most confused of {len(card.classes):,} labels.")
    sentences.append("Each row is a true label, and each column a prediction.")
    if quoted:
        sentences.append("Choose a number to see its texts.")
    return Section(title, [" ".join(sentences)], matrix=matrix)


def surest_mistakes(mistakes: Sequence[Mistake]) -> Section:
    return Section("Its surest mistakes", mistakes=[QuotedMistake.of(mistake) for mistake in mistakes])


def trust(card: Scorecard) -> Section:
    return Section("How far to trust a prediction", charts=trust_charts(card))


def robustness(length_bands: Sequence[LengthBand], typos: TypoResult | None) -> Section:
    by_length = {_band_name(band): band.accuracy for band in length_bands}
    charts = [bars("Accuracy by length", "Texts in groups of about equal number.", by_length, share=True)]
    if typos is not None and typos.rows >= FEWEST_TYPO_ROWS:
        by_rate = {_rate_name(rate): accuracy for rate, accuracy in typos.accuracy_by_rate.items()}
        caption = f"The same {typos.rows:,} unseen texts, with letters dropped, doubled or swapped."
        charts.append(bars("Accuracy under typos", caption, by_rate, share=True))
    return Section("Where it weakens", charts=charts)


def _band_name(band: LengthBand) -> str:
    if band.fewest_words == band.most_words:
        return f"{band.fewest_words:,} words"
    return f"{band.fewest_words:,}–{band.most_words:,} words"


def _rate_name(rate: float) -> str:
    return f"typos in {rate:.0%} of words" if rate else "as written"


def learning(record: Record, learning_curve: dict[int, float]) -> Section:
    return Section("How it learned", charts=learning_charts(record, learning_curve))


def data_profile(profile: Exploration, quoting: bool) -> Section:
    charts = [bars("Lengths", "The number of texts with so many words.", profile.length_counts)]
    if quoting and profile.commonest:
        charts.append(bars("Commonest n-grams", "The number of texts that hold each.", profile.commonest))

    without_folders = Path(profile.name).name
    notices = [notice.replace(profile.name, without_folders) for notice in profile.notices]
    if not quoting:
        notices = notices[:1]  # The others can quote a file's title row.
    blocks: list[Block] = [" ".join(notices), *profile.overview(), *profile.warnings(quoting)]

    section = Section("The data", blocks, charts)
    if not profile.class_counts:
        return section
    grid = profile.class_grid(len(profile.class_counts), quoting)
    return section.with_table(f"All {len(grid.rows):,} labels", grid)
