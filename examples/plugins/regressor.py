"""A regressor by backward elimination: drop the least useful term while that costs little."""

from dataclasses import dataclass

import numpy as np

import eqsmith


@dataclass(frozen=True)
class Backward:
    name: str = "backward"
    tolerance: float = 0.01  # the share of the left side that a dropped term may have explained

    def fit(self, regression: eqsmith.Regression) -> eqsmith.Array:
        coefficients = np.zeros(len(regression.target))
        kept = list(range(len(coefficients)))
        while kept:
            inverse = np.linalg.pinv(regression.triangle[:, kept])
            solution = inverse @ regression.target
            loss = np.abs(solution) / np.linalg.norm(inverse, axis=1)
            if loss.min() > self.tolerance:
                coefficients[kept] = solution
                break
            del kept[loss.argmin()]
        return coefficients


if __name__ == "__main__":
    result = eqsmith.discover(eqsmith.datasets.lorenz(), preset="sindy", regressor=Backward())
    print(result)
