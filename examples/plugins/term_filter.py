"""A term filter for a symmetry: the law stays the same when space is mirrored."""

import eqsmith


class Mirror:
    """Under x -> -x each derivative in x changes sign, and so does each of the ``odd`` fields."""

    name = "mirror"

    def __init__(self, axis: str = "x", odd: tuple[str, ...] = ()) -> None:
        self.axis, self.odd = axis, odd

    def allows(self, term: eqsmith.Term, target: eqsmith.Term, domain: eqsmith.Domain) -> bool:
        flips = 0
        for factor in (term * target).factors:
            field = factor.expression
            if not isinstance(field, eqsmith.Field):
                return True  # a function may have either parity, so the data decide
            flips += field.axes.count(self.axis) + (field.name in self.odd)
        return flips % 2 == 0


if __name__ == "__main__":
    data = eqsmith.datasets.add_noise(eqsmith.datasets.burgers(), 0.1)
    free = eqsmith.discover(data)
    result = eqsmith.discover(data, plugins=[Mirror(odd=("u",))])  # u is a velocity
    print(result)
    print(result.statistics["terms evaluated"], "terms, not", free.statistics["terms evaluated"])
