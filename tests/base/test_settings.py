from dataclasses import dataclass

import pytest

from tellwhich.base.errors import InputError
from tellwhich.base.settings import with_settings


@dataclass(frozen=True)
class Lengths:
    words: tuple[int, int] = (1, 2)


@pytest.mark.parametrize(("given", "read"), [("2-3", (2, 3)), ("8", (8, 8)), (0, (0, 0)), ([1, 4], (1, 4))])
def test_a_range_is_read_from_text_or_numbers(given, read):
    assert with_settings(Lengths(), {"words": given}).words == read


@pytest.mark.parametrize("given", [(), [], "", "3-2", "0-2", "1-9", "1-2-3"])
def test_anything_else_is_refused_with_the_form_of_a_range(given):
    with pytest.raises(InputError, match="Give a range such as 1-2, up to 8"):
        with_settings(Lengths(), {"words": given})
