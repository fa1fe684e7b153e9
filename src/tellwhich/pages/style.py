"""The one style of every page."""

from importlib.resources import files

from markupsafe import Markup


def shared_style() -> Markup:
    return Markup((files(__package__) / "style.css").read_text("utf-8"))
