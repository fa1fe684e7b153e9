"""The work that goes on beside the page's requests: reading meanings, learning, and finishing."""

import logging
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tellwhich.base.errors import InputError
from tellwhich.base.progress import logger
from tellwhich.labelling.desk import Desk
from tellwhich.labelling.finishing import Finishing, FinishState, Results
from tellwhich.labelling.work.ledger import COMMAND

LOOK_SECONDS = 0.2  # How often a waiting thread looks for something to do.
# A request needs the interpreter's lock a few dozen times. By default, it would wait 5 ms for the learner at each.
SWITCH_SECONDS = 0.0005
STOPPING_SECONDS = 5  # For a batch or a round to end. A download is not waited for.


@contextmanager
def learning(desk: Desk) -> Iterator[None]:
    """Embed and learn while the block runs. Both give way to finishing, which needs the cores."""
    stopping = threading.Event()

    def may_go_on() -> bool:
        while desk.is_finishing and not stopping.is_set():
            time.sleep(LOOK_SECONDS)
        return not stopping.is_set()

    def learn() -> None:
        while may_go_on():
            desk.changed.clear()
            if desk.learner.has_news(desk.ledger.revision):
                with desk.lock:
                    coding, revision = desk.coding.copy(), desk.ledger.revision
                desk.learner.learn(coding, revision)
            desk.changed.wait(LOOK_SECONDS)

    def embed() -> None:
        desk.learner.meanings.work(may_go_on)

    threads = [threading.Thread(target=_noting_failure, args=[work, desk], daemon=True) for work in (learn, embed)]
    sys.setswitchinterval(SWITCH_SECONDS)
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(STOPPING_SECONDS)


def _noting_failure(work: Callable[[], None], desk: Desk) -> None:
    """Labelling can go on without the model. The traceback still goes to the terminal."""
    try:
        work()
    except Exception as error:
        desk.notices.append(
            f"The model has stopped learning ({error!r}). Your answers are still saved. To start it again, stop the "
            "command and run it again."
        )
        raise


def finish_when_asked(desk: Desk, output: Path) -> Results | None:
    """Wait for the page to ask, and then finish. It is for the main thread, where Ctrl-C can stop a training."""
    while not desk.is_finishing:
        time.sleep(LOOK_SECONDS)
    journal, meanings = desk.ledger.journal, desk.learner.meanings
    with desk.lock:
        coding, revision = desk.coding.copy(), desk.ledger.revision
        digests = journal.fact("written") or []

    def remember_digest(digest: str) -> None:
        digests.append(digest)
        with desk.lock:
            journal.write(COMMAND, [], written=digests)

    has_encoder = not meanings.failure
    finishing = Finishing(desk.source, coding, output, meanings.named_encoder, has_encoder, digests, remember_digest)
    try:
        with _showing_steps(desk):
            results = finishing.run()
    except InputError as error:
        desk.finish = FinishState(revision, failure=str(error))
        return None
    except Exception as error:  # A bug, or too little memory. The page must outlive it.
        traceback.print_exc()
        desk.finish = FinishState(revision, failure=f"Finishing failed ({error!r}). Your answers are safe.")
        return None
    desk.finish = FinishState(revision, results=results)
    return results


@contextmanager
def _showing_steps(desk: Desk) -> Iterator[None]:
    class Steps(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            desk.finish = desk.finish and replace(desk.finish, step=record.getMessage())

    handler = Steps()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
