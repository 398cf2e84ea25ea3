"""Define an operator, and fit a law with it: a film that is smoothed by its curvature."""

import eqsmith


class Curvature:
    name = "curvature"
    latex = r"\kappa\left[#1\right]"

    def apply(self, space: eqsmith.Space, f: eqsmith.Expression) -> eqsmith.Expression:
        return space.formula("div(grad(f)/sqrt(1 + dot(grad(f), grad(f))))", f=f)


if __name__ == "__main__":
    data = 0.01 * eqsmith.datasets.heat()  # so flat that its curvature is u_xx
    result = eqsmith.fit("u_t = D*curvature(u)", data, plugins=[Curvature()])
    print(result, result.to_latex())
