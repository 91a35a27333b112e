"""What a name says about its value."""

import re
from enum import Enum
from functools import lru_cache

# Each name below holds one of these, and then matches its pattern. Looking for a fixed word is many times faster.
CLUES = dict.fromkeys(b"pwd secret cred key token auth cookie webhook dsn".split(), b"") | {
    b"pass": rb"(?!es|_time)",
    b"sig": rb"(?:nature)?\b",
    b"_pat": rb"\b",
}

_SECRET = re.compile(
    rb"(pass_?(word|wd|phrase)|secret|credential|(^|_)creds|authori[sz]ation|cookie|webhook"
    rb"|(^|_)(db|user|admin|root|smtp|redis|proxy)_?(pass|pwd)|_pwd"
    rb"|(api|access|private|secret|auth)_?key"
    rb"|(^|_)(service|client|app|admin|account|license|signing|encryption|subscription|master|ssh)_key"
    rb"|(^|_)(aws|azure|openai|anthropic|hf|wandb)_key"
    rb"|(^|_)(api|access|auth|oauth|bearer|refresh|session|security|sas|bot|hf|hub|github|gh|gitlab|slack|wandb)_?token"
    rb")s?(_|\d|$)"
)
_AMBIGUOUS = rb"(token|keys?|(^|_)(o?auth|pass|pat|sig|signature|dsn))"
_AMBIGUOUS_ENDING = re.compile(_AMBIGUOUS + rb"$")
_AMBIGUOUS_ANYWHERE = re.compile(_AMBIGUOUS + rb"(_|\d|$)")
# A tokenizer's tokens, the keys of dicts and caches, and a compiler's passes.
_OTHER_MEANING = re.compile(
    rb"(^|_)(pad|padding|[bes]os|eo[td]|unk|sep|cls|mask|start|end|stop|special|image|video|audio|next|last|first|per"
    rb"|max|min|num|cache|hash|graph|dispatch|device|sort|dict|state|input|output|label|config|kernel"
    rb"|grad|custom|fusion|forward|backward)_(token|key|pass|sig)"
)
# These say something about a secret, and are not the secret.
_DESCRIPTION = re.compile(
    rb"_(file|path|dir|name|type|kind|len|length|size|count|dim|mode|method|env|var|field|prompt|policy|tag|ids)$"
)
_WORD_BREAK = re.compile(rb"(?<=[a-z0-9])(?=[A-Z])|-")


class Meaning(Enum):
    ORDINARY = "ordinary"
    AMBIGUOUS = "ambiguous"  # "token", which a model has too: the value decides
    SECRET = "secret"


@lru_cache(maxsize=4096)
def meaning_in_code(name: bytes) -> Meaning:
    meaning = meaning_in_settings(name)
    # In a model, a lower-case "key" is a dict's, a cache's or attention's, and a signature is a function's.
    if meaning is Meaning.AMBIGUOUS and not name.isupper() and not _words(name).endswith((b"token", b"auth", b"_pat")):
        return Meaning.ORDINARY
    return meaning


@lru_cache(maxsize=4096)
def meaning_in_settings(name: bytes) -> Meaning:
    """On a command line, in a URL's query or in an environment variable's value."""
    words = _words(name)
    if _DESCRIPTION.search(words):
        return Meaning.ORDINARY
    if _SECRET.search(words):
        return Meaning.SECRET
    ambiguous = _AMBIGUOUS_ENDING.search(words) and not _OTHER_MEANING.search(words)
    return Meaning.AMBIGUOUS if ambiguous else Meaning.ORDINARY


@lru_cache(maxsize=4096)
def is_secret_variable(name: bytes) -> bool:
    """In the environment, an ambiguous name nearly always means a secret."""
    words = _words(name)
    ambiguous = _AMBIGUOUS_ANYWHERE.search(words) and not _OTHER_MEANING.search(words)
    return bool(ambiguous or _SECRET.search(words)) and not _DESCRIPTION.search(words)


def _words(name: bytes) -> bytes:
    """Both "apiKey" and "--api-key" become "api_key"."""
    return _WORD_BREAK.sub(b"_", name).lower().strip(b"_")
