"""Reading a report as a person would, in a browser's tab."""

import shlex

from in_process import call


def words_of(element):
    return " ".join(element.text_content().split())


def section(tab, title):
    return tab.locator("section").filter(has=tab.get_by_role("heading", name=title, exact=True, level=2))


def card(tab, title):
    return tab.locator("header .card").filter(has=tab.get_by_role("heading", name=title, exact=True))


def table_in(element, place=-1):
    """Return a table's rows, each as a mapping from the headings. A long table is last where it is whole."""
    table = element.locator("table").nth(place)
    head, *rows = table.evaluate("table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))")
    return [dict(zip(head, row, strict=True)) for row in rows]


def commands_in(element):
    """Return each as it would be copied."""
    copied = "own => (getSelection().selectAllChildren(own), getSelection().toString())"
    return [command.evaluate(copied) for command in element.locator(".command").all()]


def paste(command):
    """Run a command of a page as a shell would split it."""
    program, *arguments = shlex.split(command)
    assert program == "tellwhich"
    return call(*arguments)
