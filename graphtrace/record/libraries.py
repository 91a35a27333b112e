"""Finds installed packages that no `site-packages` in their path gives away. Only the worker uses it."""

import json
import os
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlparse

PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def library_folders() -> tuple[str, ...]:
    """Those of `pip install --target`, and of editable installs. One that the job is run from is the user's own."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    own = [Path(__file__), *([Path(script).absolute()] if script else [])]
    with suppress(OSError):
        own.append(Path.cwd())
    entries = (entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry))
    folders = dict.fromkeys(folder for entry in entries for folder in _installed_from(Path(entry)))
    return tuple(os.path.join(folder, "") for folder in folders if not any(path.is_relative_to(folder) for path in own))


@lru_cache(maxsize=256)
def _installed_from(entry: Path) -> list[Path]:
    try:
        names = os.listdir(entry)
    except OSError:
        return []
    installs = [name for name in names if name.endswith(".dist-info")]
    folders = [entry] if installs and PACKAGE_FOLDERS.isdisjoint(entry.parts) else []
    # Every editable install has a path file named after it, so few of the others need be opened.
    path_files = " ".join(name for name in names if name.endswith(".pth")).lower()
    for install in installs:
        if install.partition("-")[0].lower() in path_files:
            with suppress(OSError, ValueError, LookupError, TypeError):
                origin = json.loads((entry / install / "direct_url.json").read_bytes())
                if origin["dir_info"]["editable"]:
                    folders.append(Path(unquote(urlparse(origin["url"]).path)))
    return folders
