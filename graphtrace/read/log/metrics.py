"""Which of a compile's metrics the model holds. The long ones are most of a record, and stay in its dump."""

from typing import Any

_LONGEST = 200
_KEPT_HOWEVER_LONG = {
    *("fail_reason", "restart_reasons", "recompile_reason", "cudagraph_skip_reason"),
    *("co_filename", "co_name"),
}


def kept_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in metrics.items()
        if value is not None and (type(value) in (int, float, bool) or _is_worth_keeping(name, value))
    }


def _is_worth_keeping(name: str, value: Any) -> bool:
    if isinstance(value, dict) or not (name in _KEPT_HOWEVER_LONG or 0 < len(value) <= _LONGEST):
        return False
    return isinstance(value, str) or not any(isinstance(part, list | dict) for part in value)
