"""Which families to try, in what order, and with what share of the time."""

import math
import platform
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from importlib.util import find_spec
from typing import Any

from tellwhich.base.errors import InputError, listing, require_choice
from tellwhich.base.settings import setting_names, with_settings
from tellwhich.data.dataset import Dataset
from tellwhich.families import FAMILIES, family_named
from tellwhich.families.protocol import Family
from tellwhich.families.unused import unused_settings
from tellwhich.features.encoder.defaults import ENGLISH, LARGER, SECOND_ENGLISH
from tellwhich.features.encoder.language import default_encoder
from tellwhich.features.ngrams.weighting import Weighting
from tellwhich.search.guide import advise
from tellwhich.teaching.course import Course

FAST_EPOCHS = 3
CONTEST_EPOCHS = 4  # Of the linear candidates.
EXTRA_LINEAR_SHARE = 0.5  # Of the time that is left, so that some remains for the encoder.
CHARACTER_NGRAMS = (2, 5)
NO_NGRAMS = (0, 0)
SECOND_ENCODER_SECONDS = 5
SECOND_ENCODER_SHARE = 0.4  # The larger encoder usually gains more.
# Finding out whether fine-tuning fits costs some ten seconds, so it is tried only with this many to spare.
FINETUNE_SECONDS = 300
ACCELERATED_FINETUNE_SECONDS = 60
# On fewer single texts, fine-tuning the first encoder comes out no better than a frozen larger one.
FINETUNE_ROWS = 20_000
NEVER = math.inf  # As `least_seconds`. The candidate is listed only so that its settings are known, such as `device`.
FINETUNE_PACKAGES = ("torch", "transformers", "onnxscript")


class Rung(IntEnum):
    """A candidate's place on the ladder. One that is on it is asked only where those below it are unsure.

    The numbers are saved in plans.
    """

    NONE = 0
    FIRST_ENCODER = 1  # Only where there is no time for it to cover every row.
    LARGER_ENCODER = 2
    FINETUNING = 3


@dataclass(frozen=True)
class Candidate:
    family: Family
    share: float = 1.0  # The most that it may have of the time that is left.
    optional: bool = False  # Whether the run can do without it, and say so.
    least_seconds: float = 0.0  # With less left, it is passed over in silence.
    course: Course | None = None  # What it learns from, if not simply the labelled rows.
    tests_guesses: bool = False  # Whether it enters again without any other tool's labels.
    trust: float | None = None  # In place of its family's.
    rung: Rung = Rung.NONE


def line_up(
    data: Dataset, families: Sequence[str], fast: bool, settings: Mapping[str, Any]
) -> tuple[list[Candidate], list[str]]:
    """Return the candidates, cheapest first, and any reasoning behind them."""
    reasons: list[str] = []
    if fast:
        candidates = [Candidate(_fast_family(families or ["svm"], settings))]
    elif families:
        candidates, reasons = _named_candidates(data, families, settings)
    else:
        candidates = _default_contest(data, settings)
    _require_used(settings, [candidate.family for candidate in candidates])
    return candidates, reasons


def _named_candidates(
    data: Dataset, names: Sequence[str], settings: Mapping[str, Any]
) -> tuple[list[Candidate], list[str]]:
    families = []
    reasons = []
    for name in dict.fromkeys(names):
        require_choice("family", name, [*FAMILIES, "guide"])
        if name == "guide":
            advice = advise(data.inputs.texts or data.unlabelled, data.account.rows_used)
            reasons.append(advice.reasoning)
            families.append(family_named(advice.family, {**advice.settings, **settings}))
        else:
            families.append(family_named(name, settings))
    cheapest_first = list(FAMILIES)
    families.sort(key=lambda family: cheapest_first.index(family.name))
    # Each shares the time that is left equally with those that are still to come.
    candidates = [Candidate(family, share=1 / (len(families) - place)) for place, family in enumerate(families)]
    return candidates, reasons


def _fast_family(names: Sequence[str], settings: Mapping[str, Any]) -> Family:
    if len(set(names)) == 1 and names[0] != "guide":
        family = family_named(names[0], {"epochs": FAST_EPOCHS, **settings})
        if family.streams:
            return family
    raise InputError(
        f"--fast trains one linear model, so it cannot go with --family {listing(names)}.",
        "Leave one of them out, or name a single linear family, such as nbsvm.",
    )


def _require_used(settings: Mapping[str, Any], families: list[Family]) -> None:
    """Refuse a setting that would make no difference to any of the families."""
    for name in settings:
        owners = [family for family in families if name in setting_names(family)]
        if not owners:
            names = listing(dict.fromkeys(family.name for family in families))
            known = sorted({own for family in families for own in setting_names(family)})
            raise InputError(f"{name!r} is not a setting of {names}.", f"The known ones are: {', '.join(known)}.")
        if all(name in unused_settings(family) for family in owners):
            reason = unused_settings(owners[0])[name]
            raise InputError(
                f"{owners[0].name} cannot use {name}={settings[name]}, since {reason}.", "Change it, or leave it out."
            )


def _default_contest(data: Dataset, settings: Mapping[str, Any]) -> list[Candidate]:
    named_encoder = settings.get("encoder")
    encoder = named_encoder or default_encoder(data.inputs.texts or data.unlabelled)
    with_encoder = {**settings, "encoder": encoder}

    first = family_named("encoder", with_encoder)
    candidates = _linear_candidates(settings)
    candidates.append(Candidate(first, optional=not named_encoder, tests_guesses=True, rung=Rung.FIRST_ENCODER))
    if encoder == ENGLISH and not named_encoder:
        every_row = {"rows": len(data), "scored_rows": len(data)}
        second = family_named("encoder", {"encoder": SECOND_ENGLISH, **every_row, **settings})
        candidates.append(
            Candidate(
                second, SECOND_ENCODER_SHARE, optional=True, least_seconds=SECOND_ENCODER_SECONDS, tests_guesses=True
            )
        )
    if not named_encoder:
        larger = family_named("encoder", {**settings, "encoder": LARGER[encoder]})
        candidates.append(Candidate(larger, optional=True, tests_guesses=True, rung=Rung.LARGER_ENCODER))
    if all(find_spec(package) for package in FINETUNE_PACKAGES):
        others = {name for candidate in candidates for name in setting_names(candidate.family)}
        candidates.append(_finetune(data, with_encoder, others))
    return candidates


def _linear_candidates(settings: Mapping[str, Any]) -> list[Candidate]:
    linear = {"epochs": CONTEST_EPOCHS, **settings}
    first = family_named("svm", linear)
    extras = [family_named("nbsvm", linear)]
    characters_turned_off = with_settings(Weighting(characters=CHARACTER_NGRAMS), settings).characters == NO_NGRAMS
    if not characters_turned_off:
        extras.append(family_named("svm", {"words": NO_NGRAMS, "characters": CHARACTER_NGRAMS, **linear}))
    optional = [Candidate(family, EXTRA_LINEAR_SHARE, optional=True) for family in extras]
    return [Candidate(first, tests_guesses=True), *optional]


def _finetune(data: Dataset, settings: Mapping[str, Any], others: set[str]) -> Candidate:
    """`others` are the settings that some other candidate has too."""
    own = dict(settings)
    # Zero tokens lets the budget decide for an encoder, and leaves fine-tuning its own limit.
    if str(own.get("max_tokens")) == "0":
        del own["max_tokens"]
    family = family_named("finetune", own)

    # A setting that only fine-tuning has asks for it, so it is then tried, and the summary says if it cannot run.
    # A device only says where.
    asked_for = set(settings) - others - {"device"}
    if asked_for:
        return Candidate(family, optional=not settings.get("export"))
    if _has_gpu() and settings.get("device") != "cpu":
        least_seconds: float = ACCELERATED_FINETUNE_SECONDS
    elif data.inputs.pairs is not None or len(data) >= FINETUNE_ROWS:
        least_seconds = FINETUNE_SECONDS
    else:
        least_seconds = NEVER
    return Candidate(family, optional=True, least_seconds=least_seconds, rung=Rung.FINETUNING)


def _has_gpu() -> bool:
    apple_silicon = platform.system() == "Darwin" and platform.machine() == "arm64"
    return apple_silicon or bool(shutil.which("nvidia-smi"))
