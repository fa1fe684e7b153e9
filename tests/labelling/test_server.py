"""Who can reach the page, and what the command refuses."""

import os
import re
import stat
import sys
import time
from pathlib import Path

import httpx
import pytest
from base_install import run_in_base_install
from in_process import call
from labelling_page import labelling
from samples import topics, write_csv

from tellwhich import InputError
from tellwhich.labelling.web.requests import ROUTES

STATE = {"tab": "one", "onlyRandom": False}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_csv(folder / "texts.csv", list(enumerate(topics(50).texts)), ("id", "text"))
    with labelling("texts.csv", "--classes", "a,b", cwd=folder) as running:
        yield running.address
        running.stop()


def test_every_request_needs_the_whole_token(address):
    root, token = re.fullmatch(r"(http://127\.0\.0\.1:\d+/)([\w-]{32})/", address).groups()
    assert httpx.get(address).status_code == httpx.post(f"{address}state", json=STATE).status_code == 200
    for start in (root, f"{root}{token[:-1]}/", f"{root}{token}x/", f"{root}/"):
        replies = [httpx.get(f"{start}{name}") for name in ("", "main.js", "style.css", "report")]
        replies += [httpx.post(f"{start}{name}", json=STATE) for name in ROUTES]
        assert {reply.status_code for reply in replies} == {403}
        assert all(token not in reply.text for reply in replies)


@pytest.mark.parametrize("body", [b"", b"[]", b"[" * 10_000, b'{"tab": 1}', b'{"tab": "a", "places": [-1], "seen": 0}'])
def test_a_malformed_request_is_refused(address, body):
    assert httpx.post(f"{address}answer", content=body).status_code == 400
    assert httpx.post(f"{address}state", json=STATE).json()["state"]["progress"]["labelledRows"] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in browser is a shell script")
def test_the_browser_s_arguments_do_not_show_the_token_to_other_users(here):
    write_csv("texts.csv", list(enumerate(topics(20).texts)), ("id", "text"))
    Path("browser").write_text('#!/bin/sh\necho "$1" > given.part && mv given.part given\n')
    Path("browser").chmod(0o700)
    with labelling("texts.csv", browser=True, env={**os.environ, "BROWSER": str(here / "browser")}) as running:
        for _ in range(600):
            if not Path("given").exists():
                time.sleep(0.1)
        opened = Path(Path("given").read_text().strip().removeprefix("file://"))
        assert running.address in opened.read_text()
        assert {stat.S_IMODE(own.stat().st_mode) for own in (opened, Path("texts-labelled.sqlite"))} == {0o600}
        assert "texts-labelled.sqlite" in running.stop()
    assert not opened.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["texts.csv", "-o", "texts.csv"], "also an input"),
        (["texts.csv", "-o", "coded.docx"], "extension"),
        (["missing.csv"], "no file missing.csv"),
        (["texts.csv", "--text", "nothing"], "no column named"),
        (["empty.csv"], "no rows"),
    ],
)
def test_a_mistake_is_refused_and_leaves_nothing_behind(here, arguments, cause):
    write_csv("texts.csv", list(enumerate(topics(20).texts)), ("id", "text"))
    Path("empty.csv").write_text("id,text\n")
    with pytest.raises(InputError, match=cause):
        call("label", *arguments, "--no-browser")
    assert sorted(os.listdir()) == ["empty.csv", "texts.csv"]  # noqa: PTH208


def test_the_base_install_suffices(here):
    write_csv("texts.csv", topics(60))
    script = """
import json, urllib.request
from pathlib import Path
from tellwhich.data.reading import Request
from tellwhich.labelling.background import finish_when_asked
from tellwhich.labelling.sitting import sitting
from tellwhich.workflow.gathering.extras import Extras

with sitting(Request.of("texts.csv"), Extras.of(None, None, False), Path("coded.xlsx"), 0, None) as sat:
    urllib.request.urlopen(sat.address + "finish", b'{"tab": "one"}')
    print(*finish_when_asked(sat.desk, Path("coded.xlsx")).files)
"""
    assert run_in_base_install(script).split() == ["coded.xlsx", "coded.tellwhich", "coded-counts.csv", "coded.html"]
