"""Waits for PyTorch to import a module, since importing Inductor ourselves would cost every process seconds."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from graphtrace.record import patches

Callback = Callable[[ModuleType], None]


def when_imported(callbacks: dict[str, list[Callback]]) -> None:
    waiting = {name: callbacks[name] for name in callbacks if name not in sys.modules}
    finder: Any = Finder(waiting)
    sys.meta_path.insert(0, finder)
    patches.on_undo(finder.remove)
    for name in callbacks:
        if name not in waiting:
            for callback in callbacks[name]:
                callback(sys.modules[name])


class Finder:
    def __init__(self, callbacks: dict[str, list[Callback]]) -> None:
        self._callbacks = callbacks
        self._searching: set[str] = set()

    def remove(self) -> None:
        # A new list, as another thread may be going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        for callbacks in self._callbacks.values():
            callbacks.clear()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._callbacks or name in self._searching:
            return None
        # Other import hooks ask all finders too, this one included.
        self._searching.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self._searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec, self._callbacks[name])  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec, callbacks: list[Callback]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._callbacks = callbacks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for callback in self._callbacks:
            callback(module)
