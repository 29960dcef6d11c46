"""Logs go to standard error, without URLs or local variables: both may hold keys or users' text."""

import logging
import sys
import traceback

import structlog

from guard.core.errors import GuardError

_NAME_URLS = ("httpx", "httpcore", "openai", "aiohttp.access", "uvicorn.access")


def plain_traceback(error: Exception) -> dict[str, str]:
    """Fields for an error's log line. Given `exc_info`, structlog by default prints every local variable."""
    if isinstance(error, GuardError):
        return {}
    return {"exception": "".join(traceback.format_exception(error)).rstrip()}


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s [%(levelname)s] %(name)s: %(message)s")
    for name in _NAME_URLS:
        logging.getLogger(name).setLevel(logging.WARNING)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.dev.ConsoleRenderer(
                colors=False, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
            ),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        # Looked up for each line, because progress bars swap the stream.
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
