"""`releases`, `rollback` and `prune`."""

from typing import Annotated

from typer import Argument, Option

import stormscale

Workspace = Annotated[str, Argument(help="The folder or s3:// URL that `run` wrote to.")]


def releases(
    workspace: Workspace, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """List published surrogates, their scores, and which is current."""
    table = stormscale.releases(workspace)
    if as_json:
        print(table.to_json(orient="records", date_format="iso", indent=1))
    elif table.empty:
        print("No release yet.")
    else:
        print(table.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))


def rollback(
    workspace: Workspace,
    release: Annotated[str | None, Argument(help="By default, the one before the current one.")] = None,
) -> None:
    """Make an earlier release current."""
    print(f"Release {stormscale.rollback(workspace, release)['release']} is current.")


def prune(
    workspace: Workspace,
    keep: Annotated[int, Option(help="How many releases to keep.")] = 5,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would be deleted.")] = False,
) -> None:
    """Delete old releases, and results that the last run did not need."""
    for url in stormscale.prune(workspace, keep=keep, dry_run=dry_run):
        print(url)
