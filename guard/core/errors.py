"""The one exception tree."""

from guard.core.decision import Reason


class GuardError(Exception):
    """Its message names the place, the cause and the way out."""


class InputError(GuardError):
    """A setting, file or argument that the user must mend."""


class DatabaseDown(InputError):
    """Its server does not answer, and may yet."""


class ModelError(GuardError):
    """A model, judge or remote scorer could not give a result."""


class Denied(ModelError):
    """Its server wants a key, or another one."""


class ExchangeError(GuardError):
    """Ends one request with an error reply. The message is shown to the caller."""

    reason: Reason
    status: int

    def __init__(self, message: str, *, limit: str | None = None) -> None:
        """`limit` names the setting under `limits` that was passed."""
        super().__init__(f"{message} The setting is limits.{limit}." if limit else message)
        self.limit = limit


class BadRequest(ExchangeError):
    reason, status = Reason.BAD_REQUEST, 400


class SlowClient(BadRequest):
    status = 408


class ClientGone(ExchangeError):
    """The caller has stopped reading, so there is nobody to tell."""

    reason, status = Reason.CLIENT_LEFT, 408


class TooLarge(ExchangeError):
    reason, status = Reason.TOO_LARGE, 413


class Overloaded(ExchangeError):
    reason, status = Reason.OVERLOADED, 503


class Stopping(Overloaded):
    """The guard is shutting down, and another replica may well answer."""


class CheckFailed(ExchangeError):
    reason, status = Reason.CHECK_FAILED, 503


class UpstreamError(ExchangeError):
    reason, status = Reason.UPSTREAM_ERROR, 502


class UpstreamDown(UpstreamError):
    """The connection failed, which a client may do well to retry."""


class UpstreamTimeout(UpstreamError):
    status = 504


class UnreadableReply(UpstreamError):
    """The upstream replied in a shape that cannot be checked, so the reply is withheld."""
