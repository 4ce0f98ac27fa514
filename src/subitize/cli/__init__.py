"""The command line: one thin file a command, imported only when that command is asked for."""

import gc
import io
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from subitize.errors import DataError, ModelError, PhotoError

COMMANDS = {
    "detect": None,
    "cut": None,
    "crop": None,
    "serve": "server",
    "evaluate": "eval",
    "train": "train",
    "export": "train",
}
"""Each command, with the extra that it needs."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"subitize.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (PhotoError, ModelError, DataError) as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except OSError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            extra = COMMANDS.get(ctx.invoked_subcommand or "") or "ray"
            advice = f"install the `{extra}` extra; in a clone, pip install '.[{extra}]'"
            raise click.ClickException(f"{error.name} is missing: {advice}") from error


def program() -> None:
    """`main` as a whole process, which need not sift its modules for garbage at start or exit."""
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that its encoding lacks
    try:
        main()
    finally:
        gc.freeze()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="subitize")
def main() -> None:
    """Find what stands out in photos: how many things, where, and where people will look."""
    # OpenBLAS starts a spinning thread a core when NumPy loads, and only training has work for it.
    if click.get_current_context().invoked_subcommand != "train":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # remarks on odd but readable metadata
