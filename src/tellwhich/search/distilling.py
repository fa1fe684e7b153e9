"""`--distil`: the full model labels the unlabelled rows, and a fast one learns from them."""

from dataclasses import replace

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError
from tellwhich.base.progress import say
from tellwhich.base.threads import single_threaded_blas
from tellwhich.data.dataset import Dataset
from tellwhich.families import family_named
from tellwhich.families.protocol import Family
from tellwhich.predictors.blend import Blend
from tellwhich.search.lineup import Candidate
from tellwhich.search.options import Options
from tellwhich.search.recipes import RecipeChooser
from tellwhich.search.room import bytes_per_ngram
from tellwhich.search.run import Run, Runner, TrainedModel, run_training
from tellwhich.search.students import Students
from tellwhich.teaching.imitating import Imitation, imitation

LABELLING_SHARE = 0.55  # Of the budget, kept for the teacher to label the pool.
ENOUGH_POOL_ROWS = 2000  # With fewer, the user is told that more are needed.
STUDENT_BYTES = 8_000_000  # Of n-grams and weights, which keeps the whole file under 10 MB.


def run_distilling(data: Dataset, options: Options, started: float) -> TrainedModel:
    if not len(data.unlabelled_rows):
        raise InputError(
            f"Distilling needs unlabelled texts for the full model to label, and {data.account.name} has none.",
            "Add rows with an empty label, or name a file of texts with --unlabelled.",
        )
    left_for_teacher = (1 - options.reserved_share) * (1 - LABELLING_SHARE)
    teacher = run_training(data, replace(options, reserved_share=1 - left_for_teacher, max_size=None), started)
    say("Distilling the full model into a fast one.")
    teachers: dict[int | None, Blend] = {None: teacher.blend.stage(-1)}
    fold_of_row = np.zeros(0, np.int64)
    if teacher.run:
        teachers |= _without_each_fold(teacher.run)
        fold_of_row = teacher.run.folds.of_row

    def fold_of(held_out: np.ndarray) -> int | None:
        return int(fold_of_row[held_out[0]]) if len(held_out) else None

    with single_threaded_blas():
        found = imitation(data, teachers, fold_of, options.deadline(data, started), options.seed)
    students = Students([Candidate(_student(data), course=found.course, trust=1)], [_note(found)], found.course)
    runner = Runner(data, replace(options, tune=False, plan=None), started)
    with single_threaded_blas():
        if teacher.run:
            student = runner.contest(students, folds=replace(teacher.run.folds, scored=len(teachers) - 1))
        else:
            student = runner.untested(students)
    plan = replace(teacher.record.plan, distil=True)
    return replace(student, options=options, record=replace(student.record, plan=plan, teacher=teacher.estimate))


def _without_each_fold(run: Run) -> dict[int | None, Blend]:
    """Return the full model as it would have been without each fold: its members, and also the way they are blended.

    Each is only its last stage. The teachers are asked about the same texts, so no embedding would be saved by more.
    """
    chooser = RecipeChooser(run.candidates, run.job, run.folds.of_row, run.blended.metric)
    members = list(run.blended.recipe.stages[-1].members)
    evidence, _ = run.blended.evidence
    teachers: dict[int | None, Blend] = {}
    for fold in run.folds.with_rows_to_score(run.job):
        if any(fold not in run.candidates[member].by_fold for member in members):
            break
        recipe = chooser.choose(members, evidence[run.folds.of_row[evidence] != fold]).recipe
        predictors = tuple(candidate.by_fold.get(fold) for candidate in run.candidates)
        teachers[fold] = Blend(predictors, recipe).stage(-1)
    return teachers


def _student(data: Dataset) -> Family:
    """Of the linear families, logistic regression makes the most of a teacher's doubts."""
    most_ngrams = STUDENT_BYTES // bytes_per_ngram(len(data.classes))
    return family_named("logistic", {"top_k": most_ngrams, "select": "frequency"})


def _note(found: Imitation) -> str:
    rows = len(found.course.pool)
    if rows < found.offered:
        return (
            f"The full model labelled a random {rows:,} of the {found.offered:,} different unlabelled texts. "
            "A larger --budget may give it more."
        )
    note = f"The full model labelled {quantity(rows, 'different unlabelled text')}."
    return note if rows >= ENOUGH_POOL_ROWS else f"{note} A fast model needs thousands to come near it."
