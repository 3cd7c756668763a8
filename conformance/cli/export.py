from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options

if TYPE_CHECKING:
    from ..sources.catalog import Catalog
    from ..sources.selection import Filters


@click.command()
@click.argument("directory", metavar="DIR", type=options.DIRECTORY)
@options.filters
@click.option("--c", "as_c", is_flag=True, help="Write a C header and its checker instead.")
@click.option("--max-bytes", type=click.IntRange(1, 2**24), metavar="N",
              help="Fill this much flash with the most telling cases.")  # fmt: skip
@click.option("--no-models", is_flag=True, help="Leave the models out, for bare kernels.")
@click.option("--baseline", type=options.FILE, help="Mark this file's known faults in the header.")
@click.option("-b", "--backend", default="", metavar="NAME", help="Whose known faults to mark.")
@options.arithmetic
@options.catalog
def export(
    directory: Path,
    filters: "Filters",
    as_c: bool,
    max_bytes: int | None,
    no_models: bool,
    baseline: Path | None,
    backend: str,
    arithmetic: str,
    catalog: "Catalog",
) -> None:
    """Write cases as plain files, for runners that have no Python."""
    from importlib.metadata import version

    from ..export import c_header, cases, folders, known_faults, manifest
    from ..reports import summary

    if not as_c and (max_bytes or no_models or baseline or backend):
        raise click.UsageError("--max-bytes, --no-models, --baseline and -b need --c")
    entries = cases.select(catalog, filters)
    origin = manifest.Origin(
        refops=version("refops"),
        golden=catalog.digest(),
        of_suite=catalog.are_own,
        filters=filters._asdict(),
        arithmetic=arithmetic,
    )
    if as_c:
        header = c_header.CHeader(origin, known_faults.find(backend, baseline), not no_models)
        if max_bytes:
            header.fill(entries, max_bytes)
        else:
            header.add_all(entries)
        header.write(directory)
        place = f"{directory / c_header.CASES}, in at most {header.size} bytes of flash"
        click.echo(f"Wrote {summary.cases(len(header))} to {place}")
        if baseline or backend:
            click.echo(f"The baseline marks {summary.cases(header.known_faults)} as known faults")
    else:
        folders.write(directory, cases.spelled_out(entries, arithmetic), origin)
        place = f"{directory}, as listed in {manifest.NAME}"
        click.echo(f"Wrote {summary.cases(len(entries))} to {place}")
    for line in cases.left_out(catalog, filters):
        click.echo(line)
