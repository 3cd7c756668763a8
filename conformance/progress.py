"""Progress on standard error: bars on a terminal, a line for each task elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Progress:
    def __init__(self, bars: Any = None) -> None:
        self._bars = bars

    def task(self, name: str, total: int) -> Callable[[int], None]:
        """Returns the function that counts more cases as done."""
        if self._bars is None:
            print(f"{name}: {total} cases", file=sys.stderr)
            return lambda done: None
        task = self._bars.add_task(name, total=total)
        return lambda done: self._bars.advance(task, done)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress()
        return
    from rich import progress
    from rich.console import Console

    name = progress.TextColumn("{task.description}", markup=False)
    columns = name, progress.BarColumn(), progress.MofNCompleteColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        yield Progress(bars)
