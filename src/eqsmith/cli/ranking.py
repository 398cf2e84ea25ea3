"""The table of a comparison, as text, plain data and LaTeX."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Ranking:
    table: pd.DataFrame  # from ``compare``
    labels: Sequence[str]  # by row, the model as it was typed

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "model": label,
                "probability": float(row["probability"]),
                "error": float(row["error"]) if math.isfinite(row["error"]) else None,
                "parameters": int(row["parameters"]),
                "equations": [equation.text for equation in row["result"].equations],
            }
            for label, row in zip(self.labels, self.table.to_dict("records"), strict=True)
        ]

    def latex(self) -> str:
        """A tabular of the fitted equations."""
        lines = [
            " & ".join([f"${result.to_latex()}$", *map(_in_latex, figures)]) + r" \\"
            for result, figures in zip(self.table["result"], self._figures(), strict=True)
        ]
        heading = r"model & probability & error & parameters \\ \hline"
        return "\n".join([r"\begin{tabular}{lrrr}", heading, *lines, r"\end{tabular}"])

    def __str__(self) -> str:
        rows = [("probability", "error", "parameters"), *self._figures()]
        lines = [
            f"{probability:>11}  {error:>7}  {count:>10}  {label}"
            for (probability, error, count), label in zip(
                rows, ["model", *self.labels], strict=True
            )
        ]
        return "\n".join([*lines, "", "The most probable:"])

    def _figures(self) -> list[tuple[str, str, str]]:
        from eqsmith.results.wording import chance, percent

        columns = self.table[["probability", "error", "parameters"]].itertuples(index=False)
        return [(chance(share), percent(error), str(count)) for share, error, count in columns]


def _in_latex(figure: str) -> str:
    return "$" + figure.replace("%", r"\%") + "$"
