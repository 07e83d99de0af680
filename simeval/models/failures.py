"""What a failed model call means: wait, try again, give up on the call, or give up on the run."""

import re
from dataclasses import dataclass
from typing import Literal

from simeval.core.secrets import excerpt

Kind = Literal["over_quota", "passing", "timeout", "unusable", "refused", "fatal"]

# By name, since each SDK brings its own HTTP stack and most of them aren't installed.
_BROKEN_CONNECTION = {
    "TransportError",
    "ClientError",
    "ConnectionError",
    "APIConnectionError",
    "UnknownApiResponseError",
    "JSONDecodeError",
}
_NO_CREDENTIALS = {"DefaultCredentialsError", "RefreshError", "AuthenticationError"}
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|FAILED_PRECONDITION")
_SPENT_QUOTA = re.compile(r"PerDay|per[ _]day|insufficient_quota|spending cap|credits are depleted", re.IGNORECASE)
_RETRY_DELAY = re.compile(r"""retryDelay["']: ?["']([\d.]+)s""")
_ANSWERED_INSTEAD_OF_READING = "should only be used for TTS"
LONGEST_WAIT_SECONDS = 300


@dataclass
class CallFailed(Exception):
    kind: Kind
    message: str
    retry_after: float | None = None

    def __str__(self) -> str:
        return self.message


class UnusableReply(CallFailed):
    """The model answered, but not with what was asked for."""

    def __init__(self, message: str) -> None:
        super().__init__("unusable", message)


def diagnose(error: Exception) -> CallFailed | None:
    """None if the error didn't come from a model's service."""
    if isinstance(error, CallFailed):
        return error
    kinds = {cls.__name__ for cls in type(error).__mro__}
    response = getattr(error, "response", None)
    codes = (getattr(error, "code", None), getattr(error, "status_code", None), getattr(response, "status_code", None))
    status = next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)
    detail = excerpt(getattr(error, "message", None) or error)
    if status is None:
        if kinds & _NO_CREDENTIALS:
            return CallFailed("fatal", f"{detail} Check the credentials.")
        if kinds & _BROKEN_CONNECTION:
            return CallFailed("passing", f"{type(error).__name__}: {detail}".rstrip(": "))
        return None

    message = f"HTTP {status}: {detail}"
    hint = _retry_hint(str(error), getattr(response, "headers", None) or {})
    if status in (401, 402, 403) or (status == 400 and _BAD_KEY.search(str(error))):
        return CallFailed("fatal", f"{message} Check the key and what it may use.")
    if _ANSWERED_INSTEAD_OF_READING in detail:
        return UnusableReply(message)
    if status == 404:
        return CallFailed("fatal", f"{message} Check the model's name.")
    if status == 429 and (_SPENT_QUOTA.search(str(error)) or (hint or 0) > LONGEST_WAIT_SECONDS):
        return CallFailed("fatal", f"{message} This quota won't clear soon. Use --resume when it has.")
    if status == 429:
        return CallFailed("over_quota", message, hint)
    return CallFailed("passing" if status >= 500 or status in (408, 409, 499) else "refused", message, hint)


def _retry_hint(body: str, headers: dict[str, str]) -> float | None:
    match = _RETRY_DELAY.search(body) or re.fullmatch(r"(\d+(?:\.\d+)?)", headers.get("retry-after", ""))
    return float(match[1]) if match else None
