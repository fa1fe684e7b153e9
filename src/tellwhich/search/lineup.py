"""Which families to try, in what order, and with what share of the time."""

import platform
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from tellwhich.data.dataset import Dataset
from tellwhich.errors import InputError, listing, require_choice
from tellwhich.families import FAMILIES, family_named
from tellwhich.families.protocol import Family
from tellwhich.features.checkpoint import ENGLISH, SECOND_ENGLISH
from tellwhich.features.language import default_encoder
from tellwhich.search.guide import advise
from tellwhich.settings import setting_names

FAST_EPOCHS = 3
# Finding out whether fine-tuning fits costs some ten seconds, so it is tried only with this many to spare.
FINETUNE_SECONDS, ACCELERATED_FINETUNE_SECONDS = 300, 60


@dataclass(frozen=True)
class Entrant:
    family: Family
    share: float = 1.0  # The most that it may have of the time that is left.
    optional: bool = False  # Whether the run can do without it, and say so.
    least_seconds: float = 0.0  # With less left, it is passed over in silence.


def line_up(
    data: Dataset, families: Sequence[str], fast: bool, settings: Mapping[str, Any]
) -> tuple[list[Entrant], list[str]]:
    """Return the entrants, cheapest first, and any reasoning behind them."""
    reasons = []
    if families:
        chosen = []
        for name in dict.fromkeys(families):
            require_choice("family", name, [*FAMILIES, "guide"])
            advice = advise(data.texts, data.rows_used) if name == "guide" else None
            reasons += [advice.reasoning] if advice else []
            chosen.append(
                family_named(advice.family, {**advice.settings, **settings}) if advice else family_named(name, settings)
            )
        chosen.sort(key=lambda family: list(FAMILIES).index(family.name))
        entrants = [Entrant(family, 1 / (len(chosen) - place)) for place, family in enumerate(chosen)]
    elif fast:
        entrants = [Entrant(family_named("svm", {"epochs": FAST_EPOCHS, **settings}))]
    else:
        entrants = _default_contest(data, settings)
    known = sorted({name for entrant in entrants for name in setting_names(entrant.family)})
    if unknown := [name for name in settings if name not in known]:
        names = listing(dict.fromkeys(entrant.family.name for entrant in entrants))
        raise InputError(f"{unknown[0]!r} is not a setting of {names}.", f"The known ones are: {', '.join(known)}.")
    return entrants, reasons


def _default_contest(data: Dataset, settings: Mapping[str, Any]) -> list[Entrant]:
    def optional(name: str, own: Mapping[str, Any], share: float = 1.0, least_seconds: float = 0.0) -> Entrant:
        return Entrant(family_named(name, {**own, **settings}), share, True, least_seconds)

    encoder = settings.get("encoder") or default_encoder(data.texts)
    entrants = [
        Entrant(family_named("svm", {"epochs": 4, **settings})),
        optional("nbsvm", {"epochs": 4}, 0.5),
        optional("svm", {"words": (0, 0), "characters": (2, 5), "epochs": 4}, 0.5),
        Entrant(family_named("encoder", {**settings, "encoder": encoder}), optional="encoder" not in settings),
    ]
    if encoder == ENGLISH and "encoder" not in settings:
        entrants.append(optional("encoder", {"encoder": SECOND_ENGLISH, "rows": len(data)}, 1, 5))
    if find_spec("torch") and find_spec("transformers") and find_spec("onnxscript"):
        accelerated = shutil.which("nvidia-smi") or (platform.system(), platform.machine()) == ("Darwin", "arm64")
        least = ACCELERATED_FINETUNE_SECONDS if accelerated else FINETUNE_SECONDS
        entrants.append(Entrant(family_named("finetune", {"encoder": encoder}), 1, True, least))
    return entrants
