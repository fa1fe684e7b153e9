"""A page as HTML, through a template that escapes whatever it is given."""

import re
from collections.abc import Sequence

from markupsafe import Markup, escape

from tellwhich.base.display import Block, as_html
from tellwhich.pages.charts import breakable
from tellwhich.pages.style import shared_style
from tellwhich.report.glossary import Glossary
from tellwhich.report.layout import Page

_OPTION = re.compile(r"(?<!\S)(predict )?--[a-z][a-z-]*")


def render(page: Page, quoting: bool) -> str:
    import jinja2

    loader = jinja2.PackageLoader("tellwhich", "report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["options"] = _with_options_as_code
    environment.filters["breakable"] = breakable
    environment.filters["blocks"] = _blocks_as_markup
    template = environment.get_template("page.html")
    return template.render(page=page, quoting=quoting, style=shared_style(), glossary=Glossary())


def _with_options_as_code(sentence: str) -> Markup:
    escaped = str(escape(sentence))
    return Markup(_OPTION.sub(r"<code>\g<0></code>", escaped))


def _blocks_as_markup(blocks: Sequence[Block]) -> Markup:
    return Markup(as_html(blocks))  # `as_html` does its own escaping.
