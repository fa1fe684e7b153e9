import pytest

from tellwhich.base.display import Grid, as_text


def test_wide_and_combining_characters_line_up():
    grid = Grid(["label", "rows"], [["很好吃", "1"], ["cafe\u0301", "20"], ["👍", "300"]])
    assert as_text(["Before", grid, "After"]).split("\n") == [
        "Before",
        "",
        "  label   rows",
        "  很好吃     1",
        "  cafe\u0301      20",
        "  👍       300",
        "",
        "After",
    ]


@pytest.mark.parametrize("cell", ["[bold]x[/bold]", "[/]", ":smile:", "\\[x]", "word " * 500 + "end"])
def test_a_cell_is_shown_as_it_is_whatever_the_terminal(cell, monkeypatch):
    for name, value in {"COLUMNS": "10", "FORCE_COLOR": "1", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    assert as_text([Grid([cell], [[cell]])]) == f"  {cell}\n  {cell}"


def test_a_cell_cannot_steer_the_terminal_or_break_the_line():
    assert as_text([Grid(["text"], [["a\x1b[2Jb\nc\u2028d"]])]) == "  text\n  a [2Jb c d"
