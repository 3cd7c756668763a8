from contextlib import ExitStack

import click


@click.command()
def backends() -> None:
    """List the backends, and how to get those that are missing."""
    from rich.table import Table

    from ..backends.config import Settings, named_backends
    from ..backends.pool import Pool
    from ..backends.runtimes import RUNTIMES
    from ..backends.spec import resolve
    from ..errors import RefopsError
    from ..reports.terminal import console

    table = Table("backend", "formats", "status", box=None, pad_edge=False)
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(Pool(resolve([name], Settings())[0]))
            for name, runtime in RUNTIMES.items()
            if runtime.installed
        }
        for name, runtime in RUNTIMES.items():
            formats, status = "", f"not installed; get it with: {runtime.how_to_get}"
            try:
                if name in pools:
                    formats = ", ".join(pools[name].description.formats)
                    status = f"installed, {pools[name].description.version}"
            except RefopsError as error:
                status = str(error)
            for spec in runtime.specs:
                table.add_row(spec, formats, status)
    for format in ("onnx", "tflite"):
        table.add_row(f"command:{format}", format, "your own program, named with --command")
    for name, entry in named_backends()[0].items():
        table.add_row(name, "", f"in pyproject.toml: {entry.spec}")
    console().print(table, soft_wrap=False)
