import contextlib
from pathlib import Path

import pytest

from tellwhich.data.reading import Request
from tellwhich.labelling.desk import Desk
from tellwhich.labelling.learning.learner import Learner
from tellwhich.labelling.learning.meanings import Meanings
from tellwhich.labelling.work.journal import opened_journal
from tellwhich.labelling.work.resuming import resume
from tellwhich.workflow.gathering.extras import Extras


class Person:
    """Works at a desk with no server, page or background threads."""

    def __init__(self, desk):
        self.desk = desk

    def ids(self, *names):
        return [self.desk.coding.class_named(name).id for name in names]

    def question(self, tab="one"):
        return self.desk.tabs.question_for(tab, self.desk.coding, self.desk.learner.findings)

    def answer(self, label_of, texts, tab="one"):
        """Return the places of the texts that were asked about."""
        asked = []
        while len(asked) < texts and (place := self.question(tab)) is not None:
            label = label_of(self.desk.source.texts.written[place])
            names = [label] if isinstance(label, str) else label
            self.desk.answer(tab, place, self.ids(*names), self.desk.ledger.newest)
            asked.append(place)
        return asked

    def label_many(self, places, *names, tab="one"):
        self.desk.label_many(tab, places, self.ids(*names), self.desk.ledger.newest)

    def undo(self, tab="one"):
        self.desk.undo(tab, self.desk.last_to_undo(tab).number)

    def learn(self):
        self.desk.learner.learn(self.desk.coding, self.desk.ledger.revision)
        return self.desk.learner.findings

    def labels(self):
        coding = self.desk.coding
        return {text: names for place, text in enumerate(coding.texts.written) if (names := coding.names_at(place))}


@pytest.fixture
def sit(here):
    """Return a function that opens a file. Each call ends the sitting before it."""
    with contextlib.ExitStack() as stack:

        def sit(path, classes=None, multi_label=False, journal="work.sqlite", encoder=None, **reading):
            stack.close()
            opened = stack.enter_context(opened_journal(Path(journal)))
            source, ledger, notices = resume(opened, Request.of(path, **reading), Extras.of(classes, None, multi_label))
            meanings = Meanings(source.texts.written, encoder)
            if encoder:
                meanings.work(lambda: True)
            return Person(Desk(source, ledger, Learner(source.texts, meanings), notices))

        yield sit
