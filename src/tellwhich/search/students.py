"""Whether a run learns from its unlabelled rows and class names, and which candidates do."""

from dataclasses import asdict, dataclass, field, replace

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.base.settings import with_settings
from tellwhich.data.dataset import Dataset
from tellwhich.data.phrases import class_phrases
from tellwhich.families import family_named
from tellwhich.families.encoder.family import NAMES_ROWS_PER_CLASS, FrozenEncoder
from tellwhich.families.protocol import Family
from tellwhich.features.encoder.language import matching_encoders
from tellwhich.model.record import PlannedCandidate
from tellwhich.search.lineup import CONTEST_EPOCHS, Candidate
from tellwhich.search.options import Options
from tellwhich.search.room import Room, no_room_for
from tellwhich.search.rowless import rowless_classes
from tellwhich.teaching.course import WithPool
from tellwhich.teaching.self_training import SelfTraining, self_training

FEWEST_POOL_ROWS = 100  # Fewer say little about how the texts cluster.
STUDENT_C = 2.0  # Of the SVM. It is above the usual, since most of its rows count for little.
# The students' shares of a blend before there is any evidence: the first encoder's, a later one's, and any other's.
FIRST_TRUST, LATER_TRUST, OTHER_TRUST = 6.0, 5.0, 4.0
INSIGHT_POWER = 1.5


@dataclass(frozen=True)
class Students:
    candidates: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    course: WithPool | None = None
    encoders: tuple[PlannedCandidate, ...] = ()  # The teacher's.


def students_for(data: Dataset, options: Options, usual: list[Candidate], deadline: Deadline, room: Room) -> Students:
    """`usual` are the candidates for the labelled rows alone. A class without rows leaves no choice but to teach."""
    rowless = rowless_classes(data)
    if rowless:
        _require_teachable(data, rowless)
    elif not len(data.unlabelled_rows):
        return Students()
    elif reason := _reason_to_leave_the_pool(data, options):
        return Students(notes=[f"Did not learn from the unlabelled rows, since {reason}."])

    try:
        found = self_training(data, _that_fit(_encoders(data, options), room), deadline, options.seed, options.cache)
    except (Skipped, InputError) as error:
        if rowless:
            raise _cannot_match(rowless, error) from error
        cause = error.cause if isinstance(error, InputError) else f"{error}."
        return Students(notes=[f"Did not learn from the unlabelled rows, which takes an encoder: {cause}"])

    families = _families(found, options, usual, deadline)
    candidates = [Candidate(family, course=found.course, trust=_trust(family, found)) for family in families]
    encoders = tuple(PlannedCandidate(own.name, asdict(own)) for own in found.encoders)
    return Students(candidates, _notes(found), found.course, encoders)


def _reason_to_leave_the_pool(data: Dataset, options: Options) -> str:
    if options.plan:
        return "" if options.plan.pool_encoders else "the plan's model did not"
    if len(data.unlabelled_rows) < max(FEWEST_POOL_ROWS, len(data) / 2):
        return "they are too few to help"
    if options.fast or options.families:
        return "only the default model does. For a fast one that does, give --distil"
    if not _has_few_labels(data):
        return "there are enough labels without them"
    if data.inputs.pairs is not None:
        return "pairs cannot be matched to a class by their likeness"
    return ""


def _has_few_labels(data: Dataset) -> bool:
    return data.account.rows_used < NAMES_ROWS_PER_CLASS * len(data.classes) and not data.account.sampled


def _require_teachable(data: Dataset, rowless: list[str]) -> None:
    if data.inputs.pairs is not None:
        raise InputError(
            f"No row has the label {listing(rowless, 4)}, and a name cannot say how the texts of a pair relate.",
            "Label a few rows of each class.",
        )
    phrases = dict(zip(data.classes, class_phrases(data.classes, data.descriptions), strict=True))
    if codes := [label for label in rowless if not phrases[label]]:
        raise InputError(
            f"No row has the label {listing(codes, 4)}, and such a name does not say what belongs there.",
            "Give --classes a file with each class's name, and a description beside it; or label a few rows.",
        )


def _cannot_match(rowless: list[str], error: Skipped | InputError) -> InputError:
    opening = f"No row has the label {listing(rowless, 4)}, and matching texts to a name takes a pretrained encoder"
    if isinstance(error, Skipped):
        return InputError(f"{opening}, but {error}.", error.remedy or "Raise --budget.")
    return InputError(
        f"{opening}. {error.cause}",
        "Run this once where huggingface.co can be reached, name an encoder's folder with --encoder, or label a few "
        "rows of each class.",
    )


def _encoders(data: Dataset, options: Options) -> list[FrozenEncoder]:
    if options.plan and options.plan.pool_encoders:
        planned = [with_settings(FrozenEncoder(), own.settings) for own in options.plan.pool_encoders]
        return [replace(own, rows=max(own.rows, 2 * len(data)), scored_rows=0) for own in planned]
    names = matching_encoders(options.settings.get("encoder"), [*data.texts, *data.unlabelled])
    return [with_settings(FrozenEncoder(), {**options.settings, "head": "logistic", "encoder": name}) for name in names]


def _that_fit(encoders: list[FrozenEncoder], room: Room) -> list[FrozenEncoder]:
    """Return the first few that the file has room for, beside an n-gram student."""
    added_bytes = [room.added_by(encoder.least_bytes) for encoder in encoders]
    fitting = encoders[: room.encoders_that_fit(added_bytes)]
    if not fitting:
        raise no_room_for(added_bytes[0], "Raise it, or give --distil for a small model.")
    return fitting


def _families(found: SelfTraining, options: Options, usual: list[Candidate], deadline: Deadline) -> list[Family]:
    """By default the teacher's own encoders learn, and n-grams too, which make other mistakes."""
    if options.plan:
        steps = options.plan.steps
        taught = [step for step in steps if step.course == WithPool.name] or steps
        named = [family_named(step.family, step.settings) for step in taught]
    elif options.fast or options.families:
        named = [candidate.family for candidate in usual]
    else:
        named = [FrozenEncoder(), family_named("svm", {"epochs": CONTEST_EPOCHS, "c": STUDENT_C, **options.settings})]

    families: list[Family] = [*found.encoders] if any(own.name == "encoder" for own in named) else []
    job = replace(found.course.job, deadline=deadline)
    for family in named:
        if family.streams or (options.plan and family.name != "encoder"):
            families.append(family)
        elif family.name != "encoder":
            try:
                families += family.planned(job, fits=2)
            except Skipped as reason:
                raise InputError(f"{family.name} cannot run: {reason}.", "Raise --budget.") from None
    return families


def _trust(family: Family, found: SelfTraining) -> float:
    """Where a later encoder sees little of the classes, they are no topics, and n-grams will do as badly."""
    if family == found.encoders[0]:
        return FIRST_TRUST
    return (LATER_TRUST if family in found.encoders else OTHER_TRUST) * found.insight[-1] ** INSIGHT_POWER


def _notes(found: SelfTraining) -> list[str]:
    if found.rows < found.offered:
        return [f"Learned from a random {found.rows:,} of the {found.offered:,} different unlabelled texts."]
    return [f"Learned from {quantity(found.rows, 'different unlabelled text')}."] if found.rows else []
