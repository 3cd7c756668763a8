"""Where a report was made."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from ..selection import Filters
from .model import FORMAT, Report


def new_report(filters: Filters, arithmetic: str) -> Report:
    return Report(
        format=FORMAT,
        refops=version("refops"),
        cpu=_cpu(),
        filters=filters.arguments(),
        arithmetic=arithmetic,
        backends=[],
    )


def _cpu() -> str:
    """`platform` knows the model's name except on Linux."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.processor()} ({platform.machine()})".strip()
