"""Where features are kept, so that each is computed once however many families or members ask for it."""

from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from tellwhich.data.inputs import Inputs
from tellwhich.data.texts import Places

P = ParamSpec("P")
T = TypeVar("T")


class FeatureStore:
    """Some inputs, and what has been computed from them so far.

    Whoever makes a store owns it, and its features last as long as it does: a run keeps one for all of its candidates,
    and a prediction makes one for each batch.
    """

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._features: dict[tuple[Hashable, ...], object] = {}
        self.embeddings: dict[Hashable, dict[str, Any]] | None = None  # By encoder and then by text, if shared.

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "FeatureStore":
        return cls(Inputs(texts))

    def __len__(self) -> int:
        return len(self.inputs)

    def __reduce__(self) -> tuple[type, tuple[Inputs]]:
        return FeatureStore, (self.inputs,)  # Features are quicker to compute again than to send to a worker.

    def take(self, rows: Places) -> "FeatureStore":
        """Return a new, empty store for some of the rows."""
        part = FeatureStore(self.inputs.take(rows))
        part.embeddings = self.embeddings
        return part

    def share_embeddings(self) -> None:
        """Have the stores that are taken from this one embed each text once between them."""
        if self.embeddings is None:
            self.embeddings = {}

    def copy_from(self, other: "FeatureStore", feature: Hashable) -> None:
        """Take over what another store has of a `stored` function, which must give the same for both inputs."""
        self._features.update({key: value for key, value in other._features.items() if key[0] is feature})


def stored(compute: Callable[Concatenate[FeatureStore, P], T]) -> Callable[Concatenate[FeatureStore, P], T]:
    """Keep a function's result in the store that it is given, under its other arguments, which must be hashable."""

    @wraps(compute)
    def feature(store: FeatureStore, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        key = (feature, *arguments, *keywords.items())
        if key not in store._features:
            store._features[key] = compute(store, *arguments, **keywords)
        return cast(T, store._features[key])

    return feature
