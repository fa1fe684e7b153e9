"""Which of a request's extra values mean nothing to the model, such as a misspelt category."""

from tellwhich.data.inputs import Inputs
from tellwhich.model.classifier import AnyModel, Model

UNKNOWN_CATEGORY = "unknown_category"
NOT_A_NUMBER = "not_a_number"

Unusable = dict[str, str]  # From an extra column's name to what is wrong with its value.


def unusable_features(model: AnyModel, inputs: Inputs, row: int) -> list[Unusable]:
    """Return those of one row for each label column, since each has learned from its own rows."""
    return [_unusable_to(own, inputs, row) for own in model.per_column]


def _unusable_to(model: Model, inputs: Inputs, row: int) -> Unusable:
    """A blank is no mistake: it is how a client says that it has no value."""
    unusable = {}
    for name, readers in model.extra_columns.items():
        cell = inputs.features[name][row]
        if cell.strip() and not any(reader.can_use(cell) for reader in readers):
            unusable[name] = NOT_A_NUMBER if readers[0].numeric else UNKNOWN_CATEGORY
    return unusable
