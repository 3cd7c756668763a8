"""The command line. Commands import their work only when they run, so that --help is quick."""

import io
import signal
import sys
import traceback
from contextlib import suppress
from typing import Any

import click

from ..errors import RefopsError
from .backends import backends
from .compare import compare
from .export import export
from .golden import golden
from .report import report
from .run import run
from .show import show

CANNOT_JUDGE, INTERRUPTED = 2, 130


class _Commands(click.Group):
    """Status 1 says that a backend does not conform, so nothing else may end with it."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            click.echo("Interrupted", err=True)
            raise SystemExit(INTERRUPTED) from None
        except BrokenPipeError:
            sys.stdout = io.StringIO()  # Python would otherwise try to flush it again.
        except (RefopsError, OSError, MemoryError) as error:
            with suppress(OSError):  # Standard error itself may be what failed.
                click.echo(f"Error: {str(error) or 'out of memory'}", err=True)
        except Exception:
            click.echo(f"{traceback.format_exc()}Error: this is a bug in refops", err=True)
        raise SystemExit(CANNOT_JUDGE)


@click.group(
    cls=_Commands,
    commands=[run, compare, show, report, export, golden, backends],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="refops")
def main() -> None:
    """Judge the reduce, arg, split and squeeze operators of ONNX and TFLite runtimes.

    Exit status: 0 conforms (known faults aside), 1 does not, 2 could not judge.
    """
    from ..jobs import favour_throughput

    favour_throughput()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
