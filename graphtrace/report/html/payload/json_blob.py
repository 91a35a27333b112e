"""Data that the page inflates only when a view needs it."""

from typing import Generic, TypeVar

from graphtrace.report.html.blobs import Blobs

T = TypeVar("T")


class JsonBlob(str, Generic[T]):
    """The name of a blob that holds a `T`."""

    __slots__ = ()


def store(blobs: Blobs, value: T) -> JsonBlob[T]:
    return JsonBlob(blobs.add_json(value))
