from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..backends.runtimes import Runtime


@click.command()
def backends() -> None:
    """List the backends, and how to get those that are missing."""
    from rich.table import Table

    from ..backends.config import Settings, named_backends
    from ..backends.environments import Environment
    from ..backends.runner import Runner
    from ..backends.runtimes import RUNTIMES
    from ..backends.spec import resolve
    from ..errors import RefopsError
    from ..reports.screen import Screen

    def is_here(runtime: "Runtime", spec: str) -> bool:
        """Listing fetches nothing, so only what is here already is started."""
        if runtime.installed or not runtime.tested:
            return runtime.installed
        return Environment(runtime, runtime.tested, runtime.plugin_of(spec)).is_made

    table = Table("backend", "formats", "status", box=None, pad_edge=False)
    runtimes = {spec: runtime for runtime in RUNTIMES.values() for spec in runtime.specs}
    with ExitStack() as stack:
        runners = {
            spec: stack.enter_context(Runner(resolve([spec], Settings())[0]))
            for spec, runtime in runtimes.items()
            if is_here(runtime, spec)
        }
        for runner in runners.values():  # They load side by side.
            runner.start()
        for spec, runtime in runtimes.items():
            formats = ""
            if spec in runners:
                try:
                    description = runners[spec].description
                    formats = ", ".join(description.formats)
                    place = "installed" if runtime.installed else "in refops's cache"
                    status = ", ".join(
                        filter(None, (place, description.version, description.device))
                    )
                except RefopsError as error:
                    status = str(error).partition(". ")[0]  # A run gives the rest.
            elif runtime.tested:
                status = f"not installed; a run fetches {runtime.tested}, if it has a wheel here"
            else:
                status = f"not installed; get it with: {runtime.how_to_get}"
            table.add_row(spec, formats, status)
    for format in ("onnx", "tflite"):
        table.add_row(f"command:{format}", format, "your own program, named with --command")
    for name, entry in named_backends()[0].items():
        table.add_row(name, "", f"in pyproject.toml: {entry.spec}")
    Screen().print(table, soft_wrap=False)
