import pytest


@pytest.fixture
def opened(tab, here):
    """Open a page of the working folder, and give its tab."""

    def open_page(name):
        tab.goto((here / name).as_uri())
        return tab

    return open_page
