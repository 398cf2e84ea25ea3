"""Hand a discovered equation to sympy: typeset it, solve it and evaluate the solution."""

import sympy as sp

import eqsmith

result = eqsmith.discover(eqsmith.datasets.oscillator())
(equation,) = result.to_sympy()
print(sp.latex(equation))

t = sp.Symbol("t")
x = sp.Function("x")(t)
solution = sp.dsolve(equation, x, ics={x.subs(t, 0): 1, x.diff(t).subs(t, 0): 0})
print(solution.evalf(4))

position = sp.lambdify(t, solution.rhs)
print(f"Released from 1, it is at {position(5.0):.4f} after 5 s.")
