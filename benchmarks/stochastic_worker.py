"""Run stochasticforceinference on one record. ``stochastic.py`` runs this in its environment.

Arguments: an ``.npz`` file with the runs, their step and their order, and the JSON file to write.
It is told the order, and given every monomial up to the third degree.
"""

import json
import sys
from pathlib import Path

import numpy as np


def main() -> None:
    import SFI
    from SFI.bases import monomials_up_to

    given = np.load(sys.argv[1])
    runs, is_second = given["runs"], bool(given["order"] == 2)
    first, *others = (
        SFI.TrajectoryCollection.from_arrays(X=run, dt=float(given["step"])) for run in runs
    )
    kind = SFI.UnderdampedLangevinInference if is_second else SFI.OverdampedLangevinInference
    inference, count = kind(first.concat(others) if others else first), runs.shape[-1]
    library = monomials_up_to(order=3, dim=count, include_v=is_second, rank="vector")
    inference.compute_diffusion_constant()
    inference.infer_force_linear(library)
    inference.sparsify_force(criterion="PASTIS")
    # A monomial's value at distinct primes names it: the fields first, then their rates.
    primes = np.array([2.0, 3.0, 5.0, 7.0, 11.0, 13.0])
    rates = {"v": primes[None, count : 2 * count]} if is_second else {}
    values = np.asarray(library(primes[None, :count], **rates))[0]
    terms = [
        [int(values[:, k].argmax()), round(float(values[:, k].max())), float(coefficient)]
        for k, coefficient in zip(
            np.asarray(inference.force_support), inference.force_coefficients, strict=True
        )
    ]
    Path(sys.argv[2]).write_text(json.dumps(terms))


if __name__ == "__main__":
    main()
