"""Secrets that their own form gives away: services' tokens, headers, parts of URLs and private keys."""

import re
from collections.abc import Iterator

from graphtrace.masking.clues import Pattern, Search
from graphtrace.masking.values import Span, holds_nothing, looks_generated

# What services' tokens start with, and the rest. Those that could be a name in code have no underscore in the rest.
_TOKEN_FORMS = {
    b"hf_": rb"(?=[A-Za-z]{0,23}\d|[A-Za-z]{24})[A-Za-z0-9]{16,}",
    **dict.fromkeys([b"gho_", b"ghp_", b"ghr_", b"ghs_", b"ghu_"], rb"[A-Za-z0-9]{16,}"),
    b"github_pat_": rb"\w{20,}",
    b"glpat-": rb"[\w-]{16,}",
    b"sk-": rb"(?=[\w-]{0,40}(?:\d|[A-Z]|[a-z]{16}))[\w-]{16,}",
    b"sk_": rb"(?:live|test)_[A-Za-z0-9]{16,}",
    b"xox": rb"[abeprs]-[\w-]{16,}",
    b"AKIA": rb"[A-Z0-9]{16,}",
    b"ASIA": rb"[A-Z0-9]{16,}",
    b"AIza": rb"[\w-]{30,}",
    b"eyJ": rb"(?<!-eyJ)[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?",
}
# A whole word, which an escaped line break may come before, and not the name of a function.
_TOKENS = [
    Pattern(prefix, rb"(?:(?<![\w+])|(?<=\\[nt]))%s%s(?![\w(])" % (prefix, rest))
    for prefix, rest in _TOKEN_FORMS.items()
]
_USER_AND_PASSWORD = rb"""[\w.@-]{1,80}:(?!//|\d{1,5}\b)([^\s'"\\]+)"""
_HEADERS = [
    Pattern(
        b"authorization:", rb"(?i)authorization: ?(?:basic|bearer|token|api-?key|negotiate|ntlm) ([\w.+/=~:-]{4,})"
    ),
    Pattern(b"bearer ", rb"(?i)bearer (?![a-z]{1,19}\b)([\w.+/=~-]{8,})"),
    Pattern(b"cookie:", rb"""(?i)cookie: ?(?!(?:str|bytes)=)([\w-]{1,80}=[^\n'"\\]+)"""),
    Pattern(b"curl ", rb"curl (?:[^\s]{1,200} ){0,8}?(?:-u|--user) " + _USER_AND_PASSWORD),
]
_URL = Pattern(b"://", rb"""://((?:[^\s'"\\:]|:(?!//))+)""")
_HOST_AND_PORT = re.compile(rb"((?=[^:]*\.)[^:]*|localhost|\[[^\]]*\]):\d{1,5}/|[^:]*:\d{1,5}/(.*/)?$")
_WEBHOOK = re.compile(
    rb"(?:hooks\.[^/]*/(?:services/)?|[^?]{0,200}?(?:webhook\w{0,8}|/hooks?)/|api\.telegram\.org/bot)(.+)"
)
_PRIVATE_KEY = Pattern(
    b"-----BEGIN ", rb"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:[\w+/=\s\\:,]|-(?!-))*)"
)
_BASE64_LINE = re.compile(rb"(?:\\[nr])?(?<!\\)([A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]{1,15}=+)")
FORM_PATTERNS = (*_TOKENS, *_HEADERS, _URL, _PRIVATE_KEY)


def formed_secrets(search: Search) -> Iterator[Span]:
    yield from (token.span() for token in search.matches(_TOKENS))
    yield from (header.span(1) for header in search.matches(_HEADERS) if not holds_nothing(header[1]))
    for url in search.matches([_URL]):
        yield from ((url.start(1) + start, url.start(1) + end) for start, end in _in_url(url[1]))
    for key in search.matches([_PRIVATE_KEY]):
        yield from (line.span(1) for line in _BASE64_LINE.finditer(search.text, *key.span(1)))


def _in_url(address: bytes) -> Iterator[Span]:
    """`address` is what follows "://". A password can hold any sign, so it reaches to the last "@"."""
    login = address.rpartition(b"@")[0]
    user, colon, password = login.partition(b":")
    if b"/" not in user and not _HOST_AND_PORT.match(login):
        if colon and password and (password.isdigit() or not holds_nothing(password)):
            yield len(user) + 1, len(login)
        if looks_generated(user):
            yield 0, len(user)
    if (hook := _WEBHOOK.match(address)) and (looks_generated(hook[1]) or address.startswith(b"hooks.")):
        yield hook.start(1), len(address.rstrip(b".,;)"))
