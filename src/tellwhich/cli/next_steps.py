"""The commands that `train` suggests when it is done."""

import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from tellwhich.data.origins import Origin
from tellwhich.search.run import TrainedModel

SHEET_ROWS = 100


def next_steps(model: TrainedModel, path: Path, data: Sequence[str], unlabelled: Sequence[str]) -> list[str]:
    predict = f"tellwhich predict {shlex.quote(str(path))}"
    needs_more_than_a_text = model.columns.pair or model.columns.features
    using = f"{predict} new.csv" if needs_more_than_a_text else f'{predict} --say "a text to label"'
    has_rows_to_ask = len(model.data.unlabelled_rows) or model.data.count_of(Origin.GUESSED)
    if model.estimate and not has_rows_to_ask:
        return [f"Next: {using}"]

    texts = next((name for name in (*unlabelled, *data) if name != "-" and has_rows_to_ask), "texts.csv")
    sheet = next(name for number in count(1) if not Path(name := f"to-label-{number}.xlsx").exists())
    asking = f"{predict} {shlex.quote(texts)} --to-label {SHEET_ROWS}"
    then = f"Fill in its label column, and run this train command again with {sheet} after the other files."
    if model.estimate:
        return [f"Next: {using}", f"To improve it: {asking} -o {sheet}", then]
    return [f"Next, to get a score: {asking} --random -o {sheet}", then]
