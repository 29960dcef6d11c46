"""Blots out keys and passwords, which people paste into chats and apps into prompts."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

# ASCII without spaces, quotes, commas and brackets. Few words are so long, so most text is read only once.
_RUN = re.compile(r"[!#-&*+\--;=?-Z\\^_a-z|~]{19,}")
# Ordinary words and their spaces, which can be passed over without a search from each letter.
_PROSE = re.compile(r"(?:[^ ]{0,18}+ ){0,2000}")
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----)([\w\s+/=\\]+)", re.ASCII)
# The keys of LLM vendors and others that detect-secrets does not know, or knows at one length only.
_PREFIXED = re.compile(
    r"\b(?:sk-|sk_live_|gsk_|hf_|github_pat_|gh[pousr]_|glpat-|xox[abp]-|AIza|AKIA)"
    r"(?=[a-zA-Z_-]{0,80}\d)[\w-]{16,}",
    re.ASCII,
)
# Those of any other maker. One after a slash is a part of an address.
_TOKEN = re.compile(r"(?<![\w/+-])[\w-]{32,}", re.ASCII)
_REST = re.compile(r"[\w-]*")
_PLUGINS = (
    "AWSKeyDetector", "BasicAuthDetector", "DiscordBotTokenDetector", "GitHubTokenDetector",
    "JwtTokenDetector", "MailchimpDetector", "SendGridDetector", "SlackDetector", "SquareOAuthDetector",
    "StripeDetector", "TwilioKeyDetector",
)  # fmt: skip
# Some of the library's patterns are quadratic, so they read only this much of a run.
_LONGEST = 2048


def without_secrets(text: str) -> str:
    """An asterisk stands in for each character, so that offsets into the text hold."""
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(lambda key: key[1] + re.sub(r"\S", "*", key[2]), text)
    prose = _PROSE.match(text)
    start = prose.end() if prose else 0
    return text[:start] + _RUN.sub(_blotted, text[start:])


def _blotted(run: re.Match[str]) -> str:
    characters = list(run[0])
    for start, end in _secrets(run[0]):
        characters[start:end] = "*" * (end - start)
    return "".join(characters)


def _secrets(run: str) -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in _PREFIXED.finditer(run))
    yield from (match.span() for match in _TOKEN.finditer(run) if _is_random(match[0]))
    for pattern in _patterns():
        for match in pattern.finditer(run, 0, _LONGEST):
            # In an address, the password alone.
            if match[0].startswith("://"):
                yield match.span(1)
            else:
                # Some patterns stop before the key does.
                rest = _REST.match(run, match.end())
                yield match.start(), rest.end() if rest and match.end() < _LONGEST else len(run)


def _is_random(token: str) -> bool:
    """Random characters change between capitals, small letters and digits far more often than names do."""
    kinds = ["0" if char.isdigit() else "A" if char.isupper() else "a" for char in token if char.isalnum()]
    return len(set(kinds)) == 3 and sum(a != b for a, b in pairwise(kinds)) > 0.45 * len(kinds)


@cache
def _patterns() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    by_type: dict[str, Any] = get_mapping_from_secret_type_to_class()
    plugins = {plugin.__name__: plugin for plugin in by_type.values()}
    return [pattern for name in _PLUGINS for pattern in plugins[name].denylist]
