"""Letting go of temporary files without making anyone wait. No numpy."""

import traceback
import weakref
from collections.abc import Callable
from threading import Thread


def close_on_collection(owner: object, close: Callable[[], None]) -> Callable[[], object]:
    """Call `close` once `owner` is garbage collected, or when the returned function is called.

    It runs in a thread, since freeing a large file can take 100 ms.
    """
    finalizer = weakref.finalize(owner, lambda: Thread(target=close, daemon=True).start())
    finalizer.atexit = False
    return finalizer


def release_frames(error: BaseException | None) -> None:
    """An exception's frames would keep a job's temporary files until the next collection."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
