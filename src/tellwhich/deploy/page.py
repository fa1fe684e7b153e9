"""The page for trying texts, put together from its parts as one file."""

from importlib.resources import files
from string import Template

from tellwhich.pages.style import shared_style

SCRIPTS = ("elements.js", "client.js", "answer.js", "form.js")  # Each uses only those before it.
# The page may talk to this server only, and no other page may frame it.
PAGE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'; img-src data:; "
    "frame-ancestors 'none'"
)


def try_page() -> str:
    """It holds nothing of the model, since it is served without the key."""
    return Template(_asset("try.html")).substitute(
        shared_style=shared_style(),
        own_style=_asset("try.css"),
        script="\n".join(map(_asset, SCRIPTS)),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
