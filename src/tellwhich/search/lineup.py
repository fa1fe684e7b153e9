"""Which families to try, in what order, and with what share of the time."""

import platform
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from tellwhich.base.errors import InputError, listing, require_choice
from tellwhich.base.settings import setting_names, with_settings
from tellwhich.data.dataset import Dataset
from tellwhich.families import FAMILIES, family_named
from tellwhich.families.protocol import Family
from tellwhich.families.unused import unused_settings
from tellwhich.features.encoder.checkpoint import ENGLISH, SECOND_ENGLISH
from tellwhich.features.encoder.language import default_encoder
from tellwhich.features.ngrams.weighting import Weighting
from tellwhich.search.guide import advise

FAST_EPOCHS = 3
# Finding out whether fine-tuning fits costs some ten seconds, so it is tried only with this many to spare.
FINETUNE_SECONDS, ACCELERATED_FINETUNE_SECONDS = 300, 60


@dataclass(frozen=True)
class Candidate:
    family: Family
    share: float = 1.0  # The most that it may have of the time that is left.
    optional: bool = False  # Whether the run can do without it, and say so.
    least_seconds: float = 0.0  # With less left, it is passed over in silence.


def line_up(
    data: Dataset, families: Sequence[str], fast: bool, settings: Mapping[str, Any]
) -> tuple[list[Candidate], list[str]]:
    """Return the entrants, cheapest first, and any reasoning behind them."""
    reasons = []
    if fast:
        entrants = [Candidate(_fast_family(families or ["svm"], settings))]
    elif families:
        chosen = []
        for name in dict.fromkeys(families):
            require_choice("family", name, [*FAMILIES, "guide"])
            advice = advise(data.inputs.texts, data.account.rows_used) if name == "guide" else None
            reasons += [advice.reasoning] if advice else []
            chosen.append(
                family_named(advice.family, {**advice.settings, **settings}) if advice else family_named(name, settings)
            )
        chosen.sort(key=lambda family: list(FAMILIES).index(family.name))
        entrants = [Candidate(family, 1 / (len(chosen) - place)) for place, family in enumerate(chosen)]
    else:
        entrants = _default_contest(data, settings)
    _require_used(settings, [entrant.family for entrant in entrants])
    return entrants, reasons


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
    def optional(name: str, own: Mapping[str, Any], share: float = 1.0, least_seconds: float = 0.0) -> Candidate:
        return Candidate(family_named(name, {**own, **settings}), share, True, least_seconds)

    named = settings.get("encoder")
    encoder = named or default_encoder(data.inputs.texts)
    first = family_named("svm", {"epochs": 4, **settings})
    entrants = [Candidate(first), optional("nbsvm", {"epochs": 4}, 0.5)]
    if with_settings(Weighting(characters=(2, 5)), settings).characters != (0, 0):  # Unless they are turned off.
        entrants.append(optional("svm", {"words": (0, 0), "characters": (2, 5), "epochs": 4}, 0.5))
    entrants.append(Candidate(family_named("encoder", {**settings, "encoder": encoder}), optional=not named))
    if encoder == ENGLISH and not named:
        entrants.append(optional("encoder", {"encoder": SECOND_ENGLISH, "rows": len(data)}, 1, 5))
    if find_spec("torch") and find_spec("transformers") and find_spec("onnxscript"):
        others = {name for entrant in entrants for name in setting_names(entrant.family)}
        entrants.append(_finetune({**settings, "encoder": encoder}, others))
    return entrants


def _finetune(settings: Mapping[str, Any], others: set[str]) -> Candidate:
    """`others` are the settings that some other entrant has too."""
    # Zero tokens lets the budget decide for an encoder, and leaves fine-tuning its own limit.
    own = {name: value for name, value in settings.items() if (name, str(value)) != ("max_tokens", "0")}
    family = family_named("finetune", own)
    # A setting that only fine-tuning has asks for it, so it is then tried, and the summary says if it cannot run.
    # A device only says where.
    if set(settings) - others - {"device"}:
        return Candidate(family, optional=not settings.get("export"))
    has_gpu = shutil.which("nvidia-smi") or (platform.system(), platform.machine()) == ("Darwin", "arm64")
    accelerated = has_gpu and settings.get("device") != "cpu"
    return Candidate(
        family, optional=True, least_seconds=ACCELERATED_FINETUNE_SECONDS if accelerated else FINETUNE_SECONDS
    )
