import os
import tempfile
import time

# No test may touch the user's caches, or the network unless it says so.
_scratch = tempfile.TemporaryDirectory()
os.environ.setdefault("TESTS_REAL_HUB_CACHE", os.environ.get("HF_HUB_CACHE", ""))
os.environ.update(
    TELLWHICH_CACHE=f"{_scratch.name}/cache",
    HF_HUB_CACHE=f"{_scratch.name}/hub",
    HF_HUB_OFFLINE="1",
    OMP_NUM_THREADS="1",
    OMP_WAIT_POLICY="PASSIVE",
)

import shutil  # noqa: E402

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402
from samples import tiny_checkpoint, topics  # noqa: E402

import tellwhich  # noqa: E402
from tellwhich.families.encoder import planning  # noqa: E402
from tellwhich.features.encoder.frozen import Encoder  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return str(tiny_checkpoint(tmp_path_factory.mktemp("bert"), "bert"))


@pytest.fixture(scope="session")
def model():
    return tellwhich.train(topics(1500), fast=True)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "topics.tellwhich"
    model.save(path)
    return path


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def tab(browser):
    """A page that records its errors and its requests."""
    page = browser.new_page()
    page.problems, page.requests_made = [], []
    page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on("dialog", lambda dialog: (page.problems.append("dialog"), dialog.dismiss()))
    page.on("request", lambda request: page.requests_made.append(request.url))
    yield page
    page.close()


@pytest.fixture
def embedding_clock(monkeypatch):
    """Return a way to set a clock that moves only while texts are embedded, given each encoder's rate."""

    def set_clock(tokens_per_second):
        now, run = [1e9], Encoder.run

        def slowly(self, tokens):
            now[0] += sum(map(len, tokens)) / tokens_per_second(self)
            return run(self, tokens)

        monkeypatch.setattr(Encoder, "run", slowly)
        monkeypatch.setattr(time, "time", lambda: now[0])
        monkeypatch.setattr(time, "perf_counter", lambda: now[0] + time.monotonic() / 1e6)
        monkeypatch.setattr(planning, "head_seconds", lambda *_: 0.0)

    return set_clock
