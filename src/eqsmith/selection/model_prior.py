"""The prior's costs for a whole model, where its parameters and hidden states count."""

from collections import defaultdict
from collections.abc import Sequence, Set

from eqsmith.model import Call, Coordinate, Domain, Expression, Field, FieldAt, Model, Symbol
from eqsmith.model.expression import walk
from eqsmith.model.term import DERIVATIVE_COST, FURTHER_FACTOR_COST

# A long simulation magnifies every flaw of a record, and some product always traces one. So a
# further factor or a function costs nearly a term here.
NONLINEAR_COST = 0.9
FRICTION_COST = 0.5
BEND_COST = 1.5 * NONLINEAR_COST  # so that x and sin(x) cost more than x and x**3
STATE_COST = 1.0  # beside its terms, and the start that it frees in each run
HIDDEN_COST = 2.0  # more, since it may enter in so many ways
OFFSET_SAVING = 0.3  # on a constant term, which any change of zero would bring
BY_RUN_COST = 2.0  # for one parameter; many would fit each run alone
CURVE_COST, ELEMENT_COST = 4.0, 0.1  # an unknown function costs about five constants
TRACING_COST = 3.0  # for a function of time; twice that where inputs could explain the changes


def model_costs(model: Model, domain: Domain) -> dict[str, float]:
    """The costs that are not zero, by reason. One linear term with its coefficient costs 1."""
    costs: dict[str, float] = defaultdict(float)
    clock, seen = Coordinate(domain.axes[0]), set[Expression]()
    inner = {n for curve in model.curves for n in walk(curve.formula) if isinstance(n, Symbol)}
    costs["parameters"] += len(model.parameters) - len(inner)
    costs["unknown functions"] += CURVE_COST * len(model.curves) + ELEMENT_COST * len(inner)
    for law in model.laws:
        alone = {factors[0] for _, factors in law.monomials if len(factors) == 1}
        costs["nonlinearity"] += BEND_COST * sum(_is_bend(factor, alone) for factor in alone)
        for coefficient, factors in law.monomials:
            own = {node for node in walk(coefficient) if isinstance(node, Symbol)}
            if own & inner:
                continue
            fields = [n for factor in factors for n in walk(factor) if isinstance(n, Field)]
            bends = NONLINEAR_COST * max(len(factors) - 1, 0)
            bends += sum(function_cost(f, factors, domain) for f in factors)
            reads_clock = any(not isinstance(f, FieldAt) and clock in walk(f) for f in factors)
            costs["terms"] += FURTHER_FACTOR_COST * (own <= seen)
            costs["terms"] += DERIVATIVE_COST * sum(len(f.axes) for f in fields)
            costs["parameters"] -= OFFSET_SAVING * (not factors and not own <= seen)
            costs["hidden states"] += DERIVATIVE_COST * (law.field in model.hidden)
            costs["nonlinearity"] += bends
            costs["explicit time"] += TRACING_COST * reads_clock * (1 + bool(domain.inputs))
            seen |= own
    for order in (len(getattr(law.target, "axes", "t")) for law in model.laws):
        costs["order in time"] += STATE_COST * (order - 1)
    costs["hidden states"] += HIDDEN_COST * len(model.hidden)
    varying = sum(parameter.by_run is not None for parameter in model.parameters)
    costs["parameters by run"] += BY_RUN_COST * varying**2
    delayed = {node for node in model.nodes if isinstance(node, FieldAt)}
    costs["delayed states"] += 3 * STATE_COST * sum(d.name not in domain.inputs for d in delayed)
    return {reason: float(cost) for reason, cost in costs.items() if cost}


def _is_bend(factor: Expression, others: Set[Expression]) -> bool:
    """Beside its own argument, a smooth function can cancel down to a power in disguise."""
    match factor:
        case Call("sin" | "tanh" | "exp", (inside,)):
            return inside in others
    return False


def function_cost(factor: Expression, beside: Sequence[Expression], domain: Domain) -> float:
    """Drag, ``v*Abs(v)``, and dry friction are as common as products; any other ``Abs`` is rare.
    An input seldom acts through a function, unless it divides."""
    match factor:
        case Field() | FieldAt():
            return 0.0
        case Call("sign", (Field(_, (_,)) as inside,)) if inside not in beside:
            return FRICTION_COST
        case Call("Abs", (Field(_, axes) as inside,)) if inside in beside:
            return FRICTION_COST - NONLINEAR_COST if axes else NONLINEAR_COST
        case Call("Abs" | "sign", _):
            return 2 * NONLINEAR_COST
        case Call("/", (_, Field())):
            return NONLINEAR_COST
    read = {node.name for node in walk(factor) if isinstance(node, Field | FieldAt)}
    return NONLINEAR_COST * (1 if read.isdisjoint(domain.inputs) else 3)
