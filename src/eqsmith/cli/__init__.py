"""Options in, text out. A command's module is imported only when it is called."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from eqsmith.errors import EqsmithError

if TYPE_CHECKING:
    from cyclopts import App

COMMANDS = {
    "discover": "Find the differential equation behind data files.",
    "fit": "Fit a model that you state to data files.",
    "compare": "Rank several models by how probable the data make them.",
    "predict": "Continue a measured run with a saved result, with a 95% band.",
    "demo": "Find the law of a built-in data set.",
    "simulate": "Integrate the equations of a saved result.",
    "plugins": "List the installed parts, and any broken plugin.",
}
FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot encode is escaped
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            status = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        status = INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = PIPE_CLOSED
    except Exception as failure:
        if os.environ.get("EQSMITH_TRACEBACK"):
            raise
        print(f"error: {_explained(failure)}", file=sys.stderr)
        status = FAILED
    sys.exit(status)


def _run(arguments: Sequence[str] | None) -> int:
    from cyclopts import CycloptsError

    try:
        return _app()(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as misuse:
        print(f"error: {misuse} See --help.", file=sys.stderr)
        return MISUSED


def _app() -> App:
    from cyclopts import App, Parameter

    app = App(
        name="eqsmith",
        help="Find the differential equation behind sampled data.",
        help_format="plaintext",
        version=_version,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
        default_parameter=Parameter(
            negative=(), json_list=False, json_dict=False, show_default=False
        ),
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"eqsmith.cli.{name}:{name}", help=summary, sort_key=place)
    return app


def _version() -> str:
    from importlib import metadata

    return metadata.version("eqsmith")


def _explained(failure: Exception) -> str:
    if isinstance(failure, EqsmithError):
        return _with_flags(str(failure))
    if isinstance(failure, MemoryError):
        return "Memory ran out. Use fewer workers, or a part of the data with --ranges."
    if isinstance(failure, OSError):
        return str(failure)
    return f"Unexpected {type(failure).__name__}: {failure}. EQSMITH_TRACEBACK=1 shows where."


def _with_flags(message: str) -> str:
    """The library's "option day_first" as it is typed here: --day-first."""
    from eqsmith.data.options import ReadOptions

    name = rf"\b(?:{'|'.join(['time', 'inputs', *vars(ReadOptions())])})\b"

    def flags(phrase: re.Match[str]) -> str:
        return re.sub(name, lambda word: _flag(word[0]), phrase[0])

    message = re.sub(
        r"`(start|bounds|per_run|known|conserved|vectors|geometry)`",
        lambda word: _flag(word[1]),
        message,
    )
    return re.sub(rf"\boptions? {name}(?:(?:, | or | and ){name})*", flags, message)


def _flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"
