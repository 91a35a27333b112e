"""Masking the values of environment variables that look like secrets."""

import json
import re
from collections.abc import Callable
from typing import Any

import orjson

MASK = b"<masked>"

# Every secret name holds one of these words. Looking for a fixed word is many times faster than `_ASSIGNMENT`.
_HINTS = {
    word: re.compile(word + rb"""\w{0,80}(\\{0,7}['"]\]?)? ?(=|: ?\\{0,7}['"])""")
    for word in b"TOKEN SECRET PASS PWD _PAT KEY CRED AUTH COOKIE SIGNATURE".split()
} | {b"://": re.compile(rb"://[^\s/@]{1,700}@"), b"os.environ[": re.compile(rb"os\.environ\[.\w*[a-z]")}
_SECRET_NAME = re.compile(
    rb"TOKEN(?!S|IZ)|SECRET|PASS(WORD|WD|PHRASE)|_(PASS|PWD|PAT)$|(API|ACCESS|PRIVATE)_?KEY"
    rb"|(?<!DEVICE_)(?<!CACHE_)(?<!DISPATCH_)KEYS?$"
    rb"|CREDENTIAL|CREDS|AUTH(?!OR(?!IZ))|COOKIE|SIGNATURE",
    re.IGNORECASE,
)
# What services issue, whatever the variable is called.
_SECRET_VALUE = re.compile(
    rb"\b(hf_|gh[oprsu]_|github_pat_|glpat-|sk-|xox[abps]-|AKIA|ASIA|AIza|eyJ)[\w.-]{16,}|-----BEGIN |\bBearer \S"
    rb"|(?i:(token|secret|password|key|sig|signature)=)[^&\s]"
)
_URL_PASSWORD = re.compile(rb"(://[^\s/:@'\"]{0,200}:)([^\s/'\"]{1,500})(?=@)")
_URL_CREDENTIALS = re.compile(rb"://(?:[^\s/:@]*:)?([^\s/]+)@")
_ENVIRON_LINE = re.compile(rb"^os\.environ\[['\"]([^\]\n]*)['\"]\] = (['\"])(.*)\2\r?$", re.MULTILINE)
# NAME=value, NAME: 'value', "NAME": "value" and ['NAME'] = 'value', also inside a JSON string.
_ASSIGNMENT = re.compile(
    rb"""(?<!\w)(?P<name>[A-Z_][A-Z0-9_]{2,80})"""
    rb"""(?:(?:\\{0,7}['"]\]?)?\ ?[:=]\ ?(?P<quote>\\{0,7}['"])(?P<quoted>(?:\\\\|\\.|[^\n])*?)(?=(?P=quote)|$)"""
    rb"""|=(?P<bare>[^\s'"\\,;()=]+))""",
    re.MULTILINE,
)
_SWITCH = re.compile(rb"\d{0,5}|true|false|none|on|off|yes|no", re.IGNORECASE)
_SHORTEST_TO_SPREAD = 6


class Secrets:
    """Masks a value where it stands beside its name, and a value that it has learnt wherever it stands."""

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self._values: list[bytes] = []

    def learn(self, runnable: bytes) -> None:
        """From the `os.environ` lines of a script that PyTorch logged."""
        for name, _, value in _ENVIRON_LINE.findall(runnable):
            if _SECRET_NAME.search(name) or _SECRET_VALUE.search(value):
                self._remember(value)
            for credentials in _URL_CREDENTIALS.findall(value):
                self._remember(credentials)

    def suspects(self, data: bytes) -> bool:
        """A quick test; if it fails, there is nothing to mask."""
        return self._detector(data) is not None

    def mask_pieces(self, pieces: list[bytes]) -> list[bytes]:
        suspect = self._detector(b"\n".join(pieces))
        return [self._mask(piece) if suspect(piece) else piece for piece in pieces] if suspect else pieces

    def mask_strings(self, value: Any) -> Any:
        """A copy of plain data with every string masked."""
        if isinstance(value, str):
            data = value.encode(errors="backslashreplace")
            return self._mask(data).decode(errors="replace") if self.suspects(data) else value
        if isinstance(value, dict):
            return {key: self._mask_item(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_strings(item) for item in value]
        return value

    def _mask_item(self, key: str, item: Any) -> Any:
        named = self.enabled and isinstance(item, str) and key.isupper() and key.isascii()
        return MASK.decode() if named and _SECRET_NAME.search(key.encode()) else self.mask_strings(item)

    def _detector(self, data: bytes) -> Callable[[bytes], object] | None:
        """A search for just those signs of a secret that `data` has."""
        if not self.enabled:
            return None
        signs = [hint.pattern for word, hint in _HINTS.items() if word in data and hint.search(data)]
        signs += [re.escape(value) for value in self._values if value in data]
        return re.compile(b"|".join(signs)).search if signs else None

    def _mask(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, MASK)
        data = _ENVIRON_LINE.sub(_mask_environ_line, data)
        return _URL_PASSWORD.sub(rb"\1" + MASK, _ASSIGNMENT.sub(_mask_assignment, data))

    def _remember(self, literal: bytes) -> None:
        plain = re.sub(rb"\\(.)", lambda escape: b"\n" if escape[1] == b"n" else escape[1], literal)
        spellings = {literal, plain}
        text = plain.decode(errors="replace")
        for _ in range(2):  # configs are JSON inside JSON
            spellings.add(orjson.dumps(text)[1:-1])
            text = json.dumps(text)[1:-1]
            spellings.add(text.encode())
        # Dumps are masked in pieces, cut at these separators.
        parts = {part for spelling in spellings for part in re.split(rb"\n|, ", spelling)}
        found = {value for value in spellings | parts if len(value) >= _SHORTEST_TO_SPREAD}
        self._values = sorted(found.union(self._values), key=lambda value: (-len(value), value))


def _mask_environ_line(line: re.Match[bytes]) -> bytes:
    secret = _SECRET_NAME.search(line[1]) and not _SWITCH.fullmatch(line[3])
    return _with_mask(line, 3) if secret else line[0]


def _mask_assignment(match: re.Match[bytes]) -> bytes:
    group = "bare" if match["quoted"] is None else "quoted"
    if _SECRET_NAME.search(match["name"]) and not _SWITCH.fullmatch(match[group]):
        return _with_mask(match, group)
    # A harmless variable's value can be a command line that sets a secret one.
    return _with_mask(match, group, _ASSIGNMENT.sub(_mask_assignment, match[group]))


def _with_mask(match: re.Match[bytes], group: int | str, mask: bytes = MASK) -> bytes:
    start, end = match.span(group)
    return match.string[match.start() : start] + mask + match.string[end : match.end()]
