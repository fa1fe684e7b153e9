"""What the page may ask. Each request that changes anything is answered with the new state."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tellwhich.base import limits
from tellwhich.base.display import printable
from tellwhich.base.errors import InputError
from tellwhich.data.codebook import NamedClass
from tellwhich.labelling.desk import Desk
from tellwhich.labelling.learning.grouping import groups_in
from tellwhich.labelling.searching import Query, nearest_first, places_among
from tellwhich.labelling.web import views
from tellwhich.labelling.work.actions import AddClasses, AllowSeveral, EditClass, MergeClass, RemoveClass

T = TypeVar("T")
Reply = dict[str, Any]
Route = Callable[[Desk, "Message"], Reply]
MOST_GROUPS = 60


class Malformed(ValueError):
    """A request that the page would never send."""


@dataclass(frozen=True)
class Message:
    fields: dict[str, Any]

    @classmethod
    def of(cls, body: bytes) -> "Message":
        try:
            fields = json.loads(body)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise Malformed("The body is no JSON object.")
        return cls(fields)

    def one(self, name: str, kind: type[T]) -> T:
        value = self.fields.get(name)
        if type(value) is not kind:
            raise Malformed(f"{name} is no {kind.__name__}.")
        return value

    def several(self, name: str, kind: type[T]) -> list[T]:
        values = self.one(name, list)
        if any(type(value) is not kind for value in values):
            raise Malformed(f"{name} is no list of {kind.__name__}.")
        return values

    @property
    def tab(self) -> str:
        return f"tab {_one_line(self.one('tab', str))}"

    @property
    def seen(self) -> int:
        return self.one("seen", int)

    def places(self, desk: Desk) -> list[int]:
        places = self.several("places", int)
        if not places or min(places) < 0 or max(places) >= len(desk.source.texts):
            raise Malformed("places are not those of texts.")
        return list(dict.fromkeys(places))

    def classes_if_any(self) -> list[str] | None:
        return None if self.fields.get("classes") is None else self.several("classes", str)


def _one_line(typed: str) -> str:
    if len(typed) > limits.TYPED_CHARACTERS:
        raise InputError(f"That is longer than {limits.TYPED_CHARACTERS:,} characters.", "Shorten it.")
    return " ".join(printable(typed).split())


def state(desk: Desk, message: Message) -> None:
    desk.tabs.heard_from(message.tab).only_random = message.one("onlyRandom", bool)


def answer(desk: Desk, message: Message) -> None:
    desk.answer(message.tab, message.places(desk)[0], message.classes_if_any(), message.seen)


def change(desk: Desk, message: Message) -> None:
    desk.change(message.tab, message.places(desk)[0], message.classes_if_any(), message.seen)


def label_many(desk: Desk, message: Message) -> Reply:
    return {
        "leftOut": desk.label_many(message.tab, message.places(desk), message.several("classes", str), message.seen)
    }


def undo(desk: Desk, message: Message) -> None:
    desk.undo(message.tab, message.one("number", int))


def add_classes(desk: Desk, message: Message) -> Reply:
    names, descriptions = (list(map(_one_line, message.several(own, str))) for own in ("names", "descriptions"))
    if not names or len(names) != len(descriptions):
        raise Malformed("Each name needs a description.")
    added = AddClasses.of(list(map(NamedClass, names, descriptions)))
    desk.do(message.tab, added)
    return {"ids": added.ids}


def edit_class(desk: Desk, message: Message) -> None:
    name, description = (_one_line(message.one(own, str)) for own in ("name", "description"))
    desk.do(message.tab, EditClass(message.one("id", str), name, description))


def merge_class(desk: Desk, message: Message) -> None:
    desk.do(message.tab, MergeClass(message.one("id", str), message.one("into", str)))


def remove_class(desk: Desk, message: Message) -> None:
    desk.do(message.tab, RemoveClass(message.one("id", str)))


def allow_several(desk: Desk, message: Message) -> None:
    desk.do(message.tab, AllowSeveral(message.one("allowed", bool)))


def finish(desk: Desk, message: Message) -> None:
    desk.ask_to_finish()


def search(desk: Desk, message: Message) -> Reply:
    """The reply names every text that was found, and shows the first `most` of them."""
    typed, by_meaning = _one_line(message.one("query", str)), message.one("byMeaning", bool)
    with desk.lock:
        coding, seen = desk.coding.copy(), desk.ledger.newest
    places = places_among(coding, message.one("among", str))
    if typed and by_meaning:
        query, places = Query([], []), nearest_first(desk.learner.meanings, typed, places)
    else:
        query = Query.of(typed)
        places = query.among(coding.texts.written, places)
    shown = [views.listed_text(desk.source, coding, place, query) for place in places[: message.one("most", int)]]
    return {"places": places, "shown": shown, "seen": seen, "rows": int(coding.texts.copies[places].sum())}


def groups(desk: Desk, message: Message) -> Reply:
    """There are none until the model has read enough to group by."""
    pool = desk.learner.pool_to_group()
    if pool is None:
        return {"groups": None}
    texts = desk.source.texts
    found = groups_in(texts, pool, min(message.one("count", int), MOST_GROUPS))
    return {"groups": [views.group(texts, own) for own in found], "byMeaning": bool(pool.views)}


def _then_state(act: Callable[[Desk, Message], Reply | None]) -> Route:
    """Return a route that holds the desk, and adds the state to the reply."""

    def route(desk: Desk, message: Message) -> Reply:
        with desk.lock:
            return {**(act(desk, message) or {}), "state": views.state(desk, message.tab)}

    return route


ROUTES: dict[str, Route] = {
    "state": _then_state(state),
    "answer": _then_state(answer),
    "change": _then_state(change),
    "label_many": _then_state(label_many),
    "undo": _then_state(undo),
    "add_classes": _then_state(add_classes),
    "edit_class": _then_state(edit_class),
    "merge_class": _then_state(merge_class),
    "remove_class": _then_state(remove_class),
    "allow_several": _then_state(allow_several),
    "finish": _then_state(finish),
    # These may take a second or two, and so must not hold the desk.
    "search": search,
    "groups": groups,
}
