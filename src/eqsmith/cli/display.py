"""Show a search's progress on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eqsmith.api.search import Progress

MOST_EQUATIONS = 8


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None] | None]:
    """It draws on stderr and leaves no trace. Names from data go in as Text, never as markup."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", Text("Preparing the data"))
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False) as live:

        def show(state: Progress) -> None:
            status = (
                f"Step {state.step}, {state.seconds:.1f} s: {state.terms:,} terms, "
                f"{state.fitted:,} equations fitted. Ctrl-C keeps the best so far."
            )
            spinner.update(text=Text(status))
            lines = [f"  {equation}" for equation in state.equations[:MOST_EQUATIONS]]
            best = Text("\n".join(lines), "bold", no_wrap=True, overflow="ellipsis")
            live.update(Group(spinner, best))

        yield show
