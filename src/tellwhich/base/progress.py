"""Progress goes to the `tellwhich` logger, which is silent until a program listens."""

import logging

logger = logging.getLogger("tellwhich")
logger.addHandler(logging.NullHandler())


def say(message: str) -> None:
    """Report a finished step."""
    logger.info(message)


def status(message: str) -> None:
    """Report work under way; the next message supersedes it."""
    logger.info(message, extra={"passing": True})


def is_passing(record: logging.LogRecord) -> bool:
    """Say whether a message came from `status`."""
    return hasattr(record, "passing")
