"""The one or several label columns that `train` is to learn, and the names that their classes are to have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from tellwhich.base.errors import InputError, listing
from tellwhich.data.dataset import Dataset, Datasets
from tellwhich.data.labels import label_key
from tellwhich.data.reading import Request, by_label_column
from tellwhich.data.renaming import Renames, followed_by
from tellwhich.model.classifier import AnyModel, Model
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.files import Gathering, gather
from tellwhich.workflow.sources import asked_labels


@dataclass(frozen=True)
class LabelColumn:
    source: Dataset | Request
    planned: Model | None  # The earlier model whose plan it follows.

    def gathered(self, extras: Extras, renames: Renames) -> Gathering:
        planned, source = self.planned, self.source
        earlier = planned.columns.renames if planned else ()
        if isinstance(source, Dataset):
            source = source.renamed(followed_by(earlier or source.account.columns.renames, renames))
        else:
            source = replace(source, renames=followed_by(earlier, renames))
        return gather(source, extras, planned.columns if planned else None, planned.clean if planned else None)


def columns_to_train(source: Dataset | Datasets | Request, earlier: AnyModel | None) -> list[LabelColumn]:
    if earlier is not None and earlier.columns.separate:
        return _as_planned(source, earlier)
    planned = earlier.per_column[0] if earlier else None
    sources: Sequence[Dataset | Request] = list(source.values()) if isinstance(source, Datasets) else [source]
    if isinstance(source, Request):
        request, by_column = by_label_column(source)
        sources = list(by_column.values()) or [request]
    if planned and len(sources) > 1:
        raise InputError("The plan is for one label column, and there are several.", "Name one, or leave the plan out.")
    return [LabelColumn(own, planned) for own in sources]


def _as_planned(source: Dataset | Datasets | Request, earlier: AnyModel) -> list[LabelColumn]:
    """Where only some of the plan's columns are named, only those are trained."""
    names = earlier.columns.label
    if isinstance(source, Dataset):
        raise InputError(f"The plan is for the label columns {listing(names)}.", "Give train the file or the table.")
    asked = asked_labels(earlier, tuple(source) if isinstance(source, Datasets) else source.named.label)
    if not any(asked):
        asked = [(name,) for name in names]
    planned = {own[0]: model for own, model in zip(asked, earlier.per_column, strict=True) if own}
    if isinstance(source, Datasets):
        return [LabelColumn(source[name], model) for name, model in planned.items()]
    return list(map(LabelColumn, source.for_each_label(list(planned)), planned.values()))


def require_old_names(
    renames: Renames, columns: Sequence[LabelColumn], datasets: Sequence[Dataset], named_classes: Sequence[str]
) -> None:
    """Refuse a rename that changes nothing, since its old name is probably mistyped."""
    met = frozenset().union(*(data.account.renamed for data in datasets))
    met |= {label_key(label) for column in columns if column.planned for label in column.planned.labels}
    classes = list(dict.fromkeys(label for data in datasets for label in data.classes))
    for old, new in renames:
        is_merged_away = label_key(old) != label_key(new)
        if is_merged_away and label_key(old) in map(label_key, named_classes):
            raise InputError(f"--classes names {old!r}, which --rename does away with.", f"Name {new!r} instead.")
        if label_key(old) not in met and not any(data.account.sampled for data in datasets):
            likely = get_close_matches(old, classes, n=3, cutoff=0.5) or classes
            raise InputError(
                f"No row has the label {old!r}, which --rename was to change.",
                f"Leave it out, or write it as the data does, which has {listing(likely, 20)}.",
            )
