"""The Jinja environment, and what every page shares: its styles, its script and a policy that allows only those."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

import graphtrace
from graphtrace import _text

_PACKAGE = Path(graphtrace.__file__).parent
# A wheel has the folder inside the package, and a checkout has it beside.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


def render_page(template: str, styles: Sequence[str] = (), script: str | None = None, **context: Any) -> str:
    """`styles` and `script` are files under templates/, which go into the page."""
    style = "\n".join(map(_read, ["base.css", *styles]))
    code = _read(script) if script else ""
    allowed_script = _hash_source(code) if code else "'none'"
    policy = (
        f"default-src 'none'; script-src {allowed_script}; style-src {_hash_source(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    shared = {"style": Markup(style), "script": Markup(code), "policy": Markup(policy)}
    return render_fragment(template, version=graphtrace.__version__, **shared, **context)


def render_fragment(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def _read(name: str) -> str:
    return (TEMPLATES / name).read_text("utf-8")


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(duration=_text.duration, count=_text.count, ranks=_text.ranks, printable=_text.printable)
    return environment
