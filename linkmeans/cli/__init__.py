"""The command line. Each command parses, calls and prints; mistakes become messages here."""

import atexit
import gc
import sys
import warnings
from importlib import import_module
from typing import Any

import click

# Each is the function of that name in the module of that name, imported when it is asked for.
COMMANDS = (
    "cluster",
    "predict",
    "ask",
    "suggest",
    "verify",
    "check",
    "model",
    "solvers",
    "demo",
    "reproduce",
)

CHECK_FAILED, BAD_INPUT, INFEASIBLE, NOTHING_FOUND, INTERRUPTED = 1, 2, 3, 4, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"linkmeans.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except (Exception, KeyboardInterrupt) as error:
            outcome = None if ctx.params["debug"] else _explain(error, ctx.meta.get("inputs"))
            if outcome is None:
                raise
        _tell(outcome[0])
        raise SystemExit(outcome[1])


def _tell(text: str) -> None:
    from linkmeans.reporting.terminal import warn

    warn(text)


def _show_warning(message: Warning | str, *place: Any, **details: Any) -> None:
    _tell(f"Warning: {message}")


def _explain(error: BaseException, inputs: Any) -> tuple[str, int] | None:
    """The message and exit code for a user's mistake, and None for anything else."""
    from linkmeans.data.errors import InfeasibleConstraintsError, NoClusteringFoundError

    if isinstance(error, KeyboardInterrupt):
        return "Interrupted.", INTERRUPTED
    if isinstance(error, InfeasibleConstraintsError):
        return f"Error: {error if inputs is None else inputs.describe(error)}", INFEASIBLE
    if isinstance(error, NoClusteringFoundError):
        return f"Error: {error}", NOTHING_FOUND
    if isinstance(error, MemoryError):
        return "Error: out of memory. Use fewer rows, columns or clusters.", BAD_INPUT
    if isinstance(error, ValueError | OSError | ModuleNotFoundError):
        return None if isinstance(error, BrokenPipeError) else (f"Error: {error}", BAD_INPUT)
    return None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="linkmeans")
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
def main(debug: bool) -> None:
    """Cluster a table under must-link and cannot-link constraints."""
    # The libraries' objects live until exit, and sweeping them takes a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
