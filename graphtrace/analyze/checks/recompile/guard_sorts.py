"""What sort of thing a failed guard says has changed."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache


class Sort(Enum):
    MODE = auto()  # between training and evaluation
    AUTOCAST = auto()
    SETTING = auto()  # another of PyTorch's global ones
    REQUIRES_GRAD = auto()
    PARAMETER_SIZE = auto()
    SMALL_SIZE = auto()  # 0 or 1
    SIZE = auto()
    DYNAMIC_SIZE = auto()  # a condition on one that varies already
    STRIDE = auto()
    DIMENSIONS = auto()
    DTYPE = auto()
    OBJECT = auto()
    TYPE = auto()
    LENGTH = auto()
    LEARNING_RATE = auto()
    NUMBER = auto()
    VALUE = auto()
    GRADIENTS = auto()  # from here on, compiled autograd's
    FORWARD = auto()
    OTHER = auto()


SIZES = (Sort.SIZE, Sort.SMALL_SIZE, Sort.DYNAMIC_SIZE, Sort.STRIDE, Sort.DIMENSIONS)
GLOBAL = (Sort.MODE, Sort.AUTOCAST, Sort.SETTING)
# With these, the function was called in another way, and anything can differ further on.
OF_ANOTHER_CALL = (*GLOBAL, Sort.TYPE, Sort.LENGTH)

# The first that fits. A tensor from inference mode lacks the autograd keys.
_PATTERNS = {
    Sort.GRADIENTS: r"^the parameters' \.grad",
    Sort.FORWARD: r"^the forward pass",
    Sort.MODE: r"grad_mode|\.training\b|dispatch key set(?=.*Autograd)(?!.*Autograd.*actual.*Autograd)",
    Sort.AUTOCAST: r"GLOBAL_STATE.*autocast",
    Sort.SETTING: r"GLOBAL_STATE",
    Sort.REQUIRES_GRAD: r"requires_grad",
    Sort.PARAMETER_SIZE: r"_parameters\b.* size mismatch",
    Sort.SMALL_SIZE: r"size mismatch.*(expected|actual) [01]\b|^2 <= \S+\.size\(\)\[\d+\]$",
    Sort.SIZE: r"size mismatch",
    Sort.STRIDE: r"stride mismatch|\.stride\(\)",
    Sort.DYNAMIC_SIZE: r"\.size\(\)|\.shape|^the sizes in the backward",
    Sort.DIMENSIONS: r"rank mismatch",
    Sort.DTYPE: r"dtype mismatch|dispatch key|device index",
    Sort.OBJECT: r"___check_obj_id|Cache line invalidated",
    Sort.TYPE: r"___check_type_id|expected type of| is (not )?None$",
    Sort.LENGTH: r"len\(|keys\(\)|___dict_contains|^not \w+$|^KeyError on",
    Sort.LEARNING_RATE: r"param_groups.*\['lr'\].* == ",
    Sort.NUMBER: r"== -?\d",
    Sort.VALUE: r"==",
}
_VALUES = re.compile(r"(?: == |\. expected )(.*)|, \d+\).*")
_SIZE_CHANGE = re.compile(r"expected (\d{1,18}), actual (\d{1,18})")


@lru_cache(maxsize=4096)
def sort_of(guard: str) -> Sort:
    return next((sort for sort, pattern in _PATTERNS.items() if re.search(pattern, guard)), Sort.OTHER)


def subject_of(guard: str) -> str:
    """The guard without its values."""
    return _VALUES.sub("", guard)


def show_one_change(first: str, second: str) -> bool:
    """Whether two guards failed on the same values, or on sizes that changed in step."""
    if (one := _SIZE_CHANGE.search(first)) and (other := _SIZE_CHANGE.search(second)):
        was, now, other_was, other_now = map(int, (*one.groups(), *other.groups()))
        return now - was == other_now - other_was or now * other_was == was * other_now
    values = [found[1] if (found := _VALUES.search(guard)) else None for guard in (first, second)]
    return first == second or (values[0] == values[1] and values[0] not in (None, "True", "False", "0", "1"))
