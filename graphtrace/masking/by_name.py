"""Secrets that stand beside a telling name. Code has such names too, so only a value that is no code counts."""

import keyword
import re
import string
from collections.abc import Iterable, Iterator

from graphtrace.masking.clues import Pattern, Search
from graphtrace.masking.literals import literal_at, literals_at
from graphtrace.masking.names import CLUES, Meaning, is_secret_variable, meaning_in_code, meaning_in_settings
from graphtrace.masking.values import Span, is_secret, looks_generated

# Looking back no further than this keeps the time linear on long lines.
_CONTEXT_BYTES = 160
_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()

# What follows the name in  name='v',  cfg['name'] == 'v',  "name": "v",  name: str = 'v'  and  getenv('name', 'v').
_OPERATOR = re.compile(
    rb"""(?P<quote>\\{0,7}['"])?[\])]{0,2}(?:\[\d{1,4}\])?(?::\ str(?:\ \|\ None)?)?"""
    rb"""(?P<operator>\ {0,8}(?:[=!]=|[=:])\ {0,8}|\ in\ (?=[(\[])|(?<=['"]),\ ?)"""
)
_LOOKUP = re.compile(rb"""\b(get|getenv|setdefault)\(\\*['"]$""")
_VARIABLE = re.compile(rb"""(environ(\[|\.get\(|\.setdefault\()|getenv\()\\*['"]$""")
_TENSOR_ANNOTATION = re.compile(rb"[a-z]\w{0,15}\[|Sym\w{0,5}\(")
_LAST_QUOTE = re.compile(rb"""\\*['"]$""")
_CODE_AFTER_STRING = re.compile(rb"\ *([+,)\]}%]|$)|\.format\(|\ (if|in|else|not|and|or|for)\ ")
# As in the mark "the API key is v".
_KIND_OF_KEY = re.compile(rb"(?i)\b(api|access|secret|private|auth) $")
_SPOKEN_JOINT = re.compile(rb" (is )?")
_FLAG_JOINT = re.compile(rb"""=|\ {1,8}(?!-)|\\{0,7}['"],\ ?(?=\\{0,7}['"][^-])""")

# PyTorch's configs have hundreds of such items.
_NO_VALUE = rb"""\\*['"]: ?(?:null|None|[Tt]rue|[Ff]alse|\d{1,5}\b)"""
_NAME_ENDS = [
    Pattern(clue, rb"""(?i:%s%s)[\w-]{0,40}(?=[\\'"\])\[ =!:])(?!%s)""" % (clue, rest, _NO_VALUE))
    for clue, rest in CLUES.items()
]
_LAST_NAME = rb"""(?:\w{1,40}(?:\.|\[\\?['"]|\.get\(\\?['"]|\\?['"]\]\[\\?['"])){0,6}(\w{1,80})"""
_AFTER_LITERAL = [Pattern(clue, clue + _LAST_NAME) for clue in (b"' == ", b"' != ", b'" == ', b'" != ')]
NAME_PATTERNS = (*_NAME_ENDS, *_AFTER_LITERAL)

_UNQUOTED = re.compile(rb"""[^\s'"\\\x1b]{1,1000}""")
_UNQUOTED_IN_QUERY = re.compile(rb"""[^\s'"\\\x1b&#]{1,1000}""")
# A container, a placeholder, a string with a prefix, or a header's scheme, which its secret comes after.
_NO_UNQUOTED_VALUE = re.compile(rb"""\$?[{\[(]|<masked>|[bfr]\\*['"]|(?i:basic|bearer|token|negotiate|ntlm) """)
_NEXT_SETTING = re.compile(rb"[,;&][\w-]{1,80}=")
_WORD_BEFORE = re.compile(rb"""(?:\b(\w+) |(?:Error|Exception|Warning): |['"]|== \\*['"][^'"]*)$""")
_WORD_AFTER = re.compile(rb" (\w{1,80})")


def named_secrets(search: Search, is_prose: bool) -> Iterator[Span]:
    """In prose, such as a mark or a command line, nothing is code."""
    reached = 0
    for end in sorted({name.end() for name in search.matches(_NAME_ENDS)}):
        for span in _values_after(search.text, end, is_prose) if end >= reached else ():
            reached = span[1]
            yield span
    for comparison in search.matches(_AFTER_LITERAL):
        yield from _literal_before(comparison)


def _values_after(text: bytes, name_end: int, is_prose: bool) -> Iterable[Span]:
    line = _line_before(text, name_end)
    before = line.rstrip(_NAME_CHARACTERS)
    name = line[len(before) :]
    if before.endswith(b"\\") and name.startswith((b"n", b"t")):  # an escaped line break or tab
        before, name = b"", name[1:]
    if meaning_in_settings(name) is Meaning.ORDINARY:
        return ()
    if is_prose and (first_word := _KIND_OF_KEY.search(before)):
        name = first_word[1] + b"_" + name
    if name.startswith(b"--") and (joint := _FLAG_JOINT.match(text, name_end)):
        return _flag_value(joint, name, before)
    if joint := _OPERATOR.match(text, name_end):
        return _assigned_values(joint, name, before, is_prose)
    if is_prose and (joint := _SPOKEN_JOINT.match(text, name_end)):
        spans = _unquoted(text, joint.end(), meaning_in_code(name))
        return [(start, end) for start, end in spans if looks_generated(text[start:end])]
    return ()


def _assigned_values(joint: re.Match[bytes], name: bytes, before: bytes, is_prose: bool) -> Iterator[Span]:
    text = joint.string
    operator, is_quoted = joint["operator"].strip(), bool(joint["quote"])
    if operator == b"," and not _LOOKUP.search(before):
        return
    meaning = meaning_in_code(name)
    if _VARIABLE.search(before) and is_secret_variable(name):
        meaning = Meaning.SECRET
    for start, end in literals_at(text, joint.end()):
        if not is_quoted and operator == b":" and _TENSOR_ANNOTATION.match(text, start):
            return
        if not is_quoted and _closes_a_string(text, (start, end), before):
            return
        if not is_secret(meaning, text[start:end]):
            return
        yield start, end
    if joint["operator"] == b"=" and not is_quoted and before.endswith((b"?", b"&")):
        yield from _unquoted(text, joint.end(), meaning_in_settings(name), _UNQUOTED_IN_QUERY)
    elif is_prose and operator != b",":
        yield from _unquoted(text, joint.end(), meaning)
    elif joint["operator"] == b"=" and not is_quoted:
        yield from (span for span in _unquoted(text, joint.end(), meaning) if _cannot_be_code(text, span, before))


def _closes_a_string(text: bytes, span: Span, before: bytes) -> bool:
    """As the second quote does in  print("password: " + word)."""
    quote = _LAST_QUOTE.search(text, max(span[0] - 8, 0), span[0])
    return bool(quote and before.count(quote[0]) % 2 == 1 and _CODE_AFTER_STRING.match(text, *span))


def _unquoted(text: bytes, start: int, meaning: Meaning, form: re.Pattern[bytes] = _UNQUOTED) -> Iterator[Span]:
    if not _NO_UNQUOTED_VALUE.match(text, start) and (found := form.match(text, start)):
        value = _NEXT_SETTING.split(found[0], 1)[0].rstrip(b".,;:)]}`")
        is_another_setting = meaning is not Meaning.SECRET and b"=" in value.rstrip(b"=")
        if not is_another_setting and is_secret(meaning, value, in_prose=True):
            yield start, start + len(value)


def _cannot_be_code(text: bytes, span: Span, before: bytes) -> bool:
    """Python has no two words side by side, unless one is a keyword; so `export NAME=value` is no Python."""
    value = text[span[0] : span[1]]
    if b"(" in value or b"[" in value:
        return False
    neighbours = (_WORD_BEFORE.search(before), _WORD_AFTER.match(text, span[1]))
    if any(found and not keyword.iskeyword((found[1] or b"").decode()) for found in neighbours):
        return True
    return looks_generated(value) and b"_" not in value and b"." not in value


def _flag_value(joint: re.Match[bytes], flag: bytes, before: bytes) -> Iterable[Span]:
    text, meaning = joint.string, meaning_in_settings(flag)
    if not (span := literal_at(text, joint.end())):
        return _unquoted(text, joint.end(), meaning)
    is_value = not _closes_a_string(text, span, before)
    return [span] if is_value and is_secret(meaning, text[span[0] : span[1]], in_prose=True) else []


def _literal_before(comparison: re.Match[bytes]) -> Iterator[Span]:
    """As in  'v' == cfg['name']."""
    _, opening, escaped = _line_before(comparison.string, comparison.start()).rpartition(comparison[0][:1])
    value = escaped.rstrip(b"\\")
    if opening and is_secret(meaning_in_code(comparison[1]), value):
        start = comparison.start() - len(escaped)
        yield start, start + len(value)


def _line_before(text: bytes, position: int) -> bytes:
    return text[max(0, position - _CONTEXT_BYTES) : position].rpartition(b"\n")[2]
