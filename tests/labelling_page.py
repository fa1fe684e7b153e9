"""Running `tellwhich label`, and working at its page as a person would."""

import contextlib
import json
import signal
import sqlite3
import subprocess
from dataclasses import dataclass

from playwright.sync_api import expect
from samples import command

expect.set_options(timeout=30_000)
FINISHING_MILLISECONDS = 200_000


@dataclass
class Running:
    process: subprocess.Popen
    address: str

    def stop(self):
        """Press Ctrl-C, and return all that it said on the way."""
        self.process.send_signal(signal.SIGINT)
        _, said = self.process.communicate(timeout=60)
        assert (self.process.returncode, "Traceback" in said) == (0, False), said
        return said


@contextlib.contextmanager
def labelling(*arguments, browser=False, **options):
    arguments = command("label", *arguments, *([] if browser else ["--no-browser"]))
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
    try:
        address = process.stdout.readline().strip()
        assert address, process.stderr.read()
        yield Running(process, address)
    finally:
        process.kill()
        process.communicate()


def shown_text(tab):
    expect(tab.locator("#text")).not_to_be_empty()
    return tab.text_content("#text")


def give(tab, *keys, typed=""):
    """Answer the text on show, wait for the page to move on, and return that text."""
    text = shown_text(tab)
    tab.keyboard.type(typed)
    for key in keys:
        tab.keyboard.press(key)
    moved_on = (
        "text => document.getElementById('text').textContent !== text || document.getElementById('asking').hidden"
    )
    tab.wait_for_function(moved_on, arg=text)
    return text


def label_by(tab, label_of, texts):
    """Type the true label of so many texts, and return what was answered."""
    answers = {}
    for _ in range(texts):
        label = label_of(shown_text(tab))
        answers[give(tab, "Enter", typed=label)] = label
    return answers


def search(tab, screen, typed):
    """Return the listed texts."""
    with tab.expect_response(lambda response: json.loads(response.request.post_data or "{}").get("query") == typed):
        tab.fill(f"#{screen} .query", typed)
    return listed(tab, screen)


def listed(tab, screen):
    expect(tab.locator(f"#{screen}")).to_have_attribute("aria-busy", "false")
    return tab.locator(f"#{screen} .excerpt").all_text_contents()


def wait_for_learning(tab):
    expect(tab.locator("aside")).to_have_attribute("aria-busy", "false")


def finish(tab):
    tab.keyboard.press("Alt+f")
    tab.keyboard.press("Alt+Enter")
    expect(tab.locator("#finish-state")).to_contain_text("Your files", timeout=FINISHING_MILLISECONDS)


def saved_kinds(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return [kind for (kind,) in database.execute("SELECT kind FROM actions WHERE NOT undone")]
