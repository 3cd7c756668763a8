"""Runtimes raise the same errors for "I have no such kernel" as for "this model is wrong"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ._ended import Ended

TFLITE_LACKS_OP = "Didn't find op for builtin opcode"  # It may lack only that version.
ONNXRUNTIME = (
    "NOT_IMPLEMENTED"
    "|Provider type for .* is not set"  # So it says that there is no kernel beside a GPU provider.
    "|No Op registered for|is not a registered function/op"
    "|is not currently registered or supported"  # It lacks the type.
    "|can't be converted to MLDataType|No corresponding Numpy type"  # The binding lacks the type.
    # The model is too new.
    "|Unsupported model IR version|is under development|official support for domain"
    "|Inserted(PrecisionFree)?Cast.*Mismatched attribute"  # It supports no opset before 7.
    # These are limits of the WebGPU provider.
    "|Input tensor cannot be null or empty|Too many storage buffers"
    "|requires f16 but the device does not support it"
    "|fallback to CPU EP has been explicitly disabled"
)


@contextmanager
def unsupported_if(pattern: str) -> Iterator[None]:
    """An error whose message matches is a limit that the runtime states, not a refusal."""
    try:
        yield
    except Ended:
        raise
    except Exception as error:
        if re.search(pattern, str(error)):
            raise NotImplementedError(str(error) or "the runtime gave no reason") from error
        raise
