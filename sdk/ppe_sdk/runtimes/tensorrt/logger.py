"""TensorRT reports failure by a False or None, and gives the cause only to its logger."""

import threading
from functools import cache
from typing import Any

from ppe_sdk.errors import BackendError

KEPT = 5

_errors: list[str] = []
_lock = threading.Lock()


@cache
def logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process, so there is only one."""

    class Logger(trt.ILogger):
        def __init__(self) -> None:
            trt.ILogger.__init__(self)

        def log(self, severity: Any, message: str) -> None:
            if severity in (trt.ILogger.Severity.INTERNAL_ERROR, trt.ILogger.Severity.ERROR):
                with _lock:
                    _errors[:] = [*_errors, " ".join(message.split())][-KEPT:]

    return Logger()


def checked[T](result: T, action: str) -> T:
    if result is None or result is False:
        with _lock:
            causes = "; ".join(_errors)
            _errors.clear()
        raise BackendError(f"TensorRT could not {action}" + (f": {causes}" if causes else ""))
    return result
