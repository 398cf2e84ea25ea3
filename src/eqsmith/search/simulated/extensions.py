"""Moves that change the kind of model: delays, hidden states, free powers, parameters by run."""

import itertools
from dataclasses import replace

import numpy as np

from eqsmith.likelihood.simulated.magnitudes import field_size
from eqsmith.model import Call, Coordinate, Expression, Field, FieldAt, Number, Parameter
from eqsmith.model.calculus import minus, substituted, times
from eqsmith.model.expression import ONE, walk
from eqsmith.model.model import fresh_names
from eqsmith.search.simulated.draft import Draft
from eqsmith.search.simulated.moves import Outlook, expand, shrink
from eqsmith.search.simulated.pool import ROUNDS, Member, Pool, Start
from eqsmith.search.wishes import MOST_HIDDEN

DEAD_TIMES = (0.1, 0.4)  # paces, to start an input's delay from
LAGS = np.geomspace(0.5, 12, 23)  # paces, at which a state's delay is screened
FAR = 0.05  # of the spread: a smaller error is no reason to let a field read its own past
VARIED = 4  # parameters that are tried
FEWEST_RUNS = 3  # for a parameter to vary by run


def delay_inputs(pool: Pool, member: Member) -> None:
    draft, record = member.draft, pool.record
    used = [name for name in record.driven if Field(name) in draft.model.nodes]
    starts = []
    for share in DEAD_TIMES if used and pool.problem.wishes.delays is not False else ():
        like = Parameter("", share * record.pace, 0.0, record.span / 2, record.pace)
        child, delay = draft.with_parameter("k", like)
        later: dict[Expression, Expression] = {
            Field(name): _delayed(pool, name, delay) for name in used
        }
        parts = (part._replace(body=substituted(part.body, later)) for part in child.parts)
        starts.append(Start(child.with_parts(parts), member))
    pool.fit_all(starts)


def delay_states(pool: Pool, member: Member) -> None:
    """A field's own past, at the lag where a cubic in it helps most."""
    record, wish = pool.record, pool.problem.wishes.delays
    lags = [lag for lag in LAGS * record.pace if lag < record.span / (2 if wish else 8)]
    is_far = pool.best.shot.error > FAR
    if not (wish or (wish is None and is_far)) or record.domain.space or not lags:
        return
    for law, name in enumerate(record.domain.modelled):
        shapes = [_delayed_terms(Field(name), _delayed(pool, name, Number(lag))) for lag in lags]
        additions = [pool.vocabulary.addition(law, body) for shape in shapes for body in shape]
        outlook, size = Outlook(pool, member, additions), len(shapes[0])
        groups = outlook.count + np.arange(len(additions)).reshape(-1, size)
        costs = [outlook.solved([*range(outlook.count), *group])[1] for group in groups]
        like = Parameter("", lags[np.argmin(costs)], lags[0], record.span / 2, record.pace)
        child, delay = member.draft.with_parameter("k", like)
        for body in _delayed_terms(Field(name), _delayed(pool, name, delay)):
            child = child.plus(law, body, 0.0, pool.vocabulary.scale(child, law, body))
        if found := pool.fit(child, member, rounds=2 * ROUNDS):
            shrink(pool, found)


def _delayed_terms(now: Expression, past: Expression) -> list[Expression]:
    return [past, times(past, past), times(past, past, past), times(now, past)]


def _delayed(pool: Pool, name: str, delay: Expression) -> Expression:
    time, *space = map(Coordinate, pool.record.domain.axes)
    return FieldAt(name, (minus(time, delay), *space))


def hide_state(pool: Pool, member: Member) -> None:
    """A state that relaxes towards what drives it, and adds to a rate or to a coefficient."""
    draft, record = member.draft, pool.record
    if not _may_hide(pool, draft):
        return
    fields: list[Expression] = list(map(Field, record.domain.modelled))
    starts = []
    for law, cofactor in itertools.product(range(len(fields)), [ONE, *fields]):
        child, state = _coupled(pool, draft, law, cofactor)
        child = child.plus(len(draft.targets), state, -0.5 / record.pace, 1 / record.pace)
        starts.append(Start(child, member, rounds=0))
    drives = [*fields, *map(Field, record.domain.inputs)]
    drives += [times(*pair) for pair in itertools.combinations_with_replacement(fields, 2)]
    for seed in filter(None, pool.fit_all(starts)):
        expand(pool, seed, [pool.vocabulary.addition(len(draft.targets), d) for d in drives], 1)


def hide_stock(pool: Pool, member: Member) -> None:
    """A state that grows or shrinks in proportion to itself, and sets a field's rate of growth:
    a stock that the field uses up, or a consumer that it feeds."""
    record, base = pool.record, member.draft
    if not _may_hide(pool, base):
        return
    starts = []
    for law, name in enumerate(record.domain.modelled):
        if record.pooled[name].min() < -0.1 * record.pooled[name].max():
            continue
        own, rate, size = Field(name), 1 / record.pace, field_size(record, Field(name))
        kept = (
            p
            for p in base.parts
            if p.law != law or isinstance(p.coefficient, Number) or pool.is_required(base, p)
        )
        bare = base.with_parts(kept)
        for sign in (1, -1):
            child, state = _coupled(pool, bare.plus(law, own, -sign * rate / 2, rate), law, own)
            child = child.plus(
                len(base.targets), times(own, state), -sign * rate / size / 2, rate / size
            )
            child = child.plus(len(base.targets), state, min(sign, 0) * rate / 2, rate)
            latent = member.starts_for(pool.likelihood(child))
            latent[:, len(pool.likelihood(child).layout.free) - 1] = sign * rate
            starts.append(Start(child, latent=latent, rounds=3 * ROUNDS))
    pool.fit_all(starts)


def _may_hide(pool: Pool, draft: Draft) -> bool:
    wish = pool.problem.wishes.hidden
    is_first_order = all(len(target.axes) == 1 for target in draft.targets)
    has_room = len(draft.hidden) < (MOST_HIDDEN if wish is None else wish)
    return has_room and (is_first_order or bool(wish)) and not pool.record.domain.space


def _coupled(pool: Pool, draft: Draft, law: int, cofactor: Expression) -> tuple[Draft, Field]:
    """The coupling's coefficient is 1, since a hidden state's scale is arbitrary."""
    domain = pool.record.domain
    taken = {*domain.fields, *domain.axes, *draft.hidden}
    name = next(n for n in itertools.chain("hz", fresh_names("h", taken)) if n not in taken)
    targets = (*draft.targets, domain.derivative(name, domain.axes[0]))
    grown = replace(draft, targets=targets, hidden=(*draft.hidden, name))
    return grown.plus(law, times(cofactor, Field(name)), 1.0, None), Field(name)


def free_powers(pool: Pool, member: Member) -> None:
    """Let the power inside a function take any value, as a Hill function's does."""
    draft, starts = member.draft, []
    for index, part in enumerate(draft.parts):
        for node in dict.fromkeys(walk(part.body)):
            if (
                isinstance(node, Call)
                and node.name == "**"
                and isinstance(node.arguments[1], Number)
            ):
                child, power = draft.with_parameter(
                    "k", Parameter("", node.arguments[1].value, 0.1, 40)
                )
                body = _replaced(part.body, node, Call("**", (node.arguments[0], power)))
                parts = (*child.parts[:index], part._replace(body=body), *child.parts[index + 1 :])
                starts.append(Start(child.with_parts(parts), member, rounds=2 * ROUNDS))
    pool.fit_all(starts)


def _replaced(expression: Expression, old: Expression, new: Expression) -> Expression:
    if expression == old or not isinstance(expression, Call):
        return new if expression == old else expression
    return Call(expression.name, tuple(_replaced(a, old, new) for a in expression.arguments))


def vary_by_run(pool: Pool, member: Member) -> None:
    """The parameters whose runs pull hardest in different directions."""
    wish, shot = pool.problem.wishes.per_run, member.shot
    if wish is False or len(shot.latent) < (2 if wish else FEWEST_RUNS) or not len(shot.values):
        return
    firsts = np.cumsum([0, *(values.size for _, values in pool.record.runs)])
    jacobian = shot.linearisation.jacobian[:, : firsts[-1]]
    pulls = np.add.reduceat(jacobian * shot.linearisation.residual[: firsts[-1]], firsts[:-1], 1)
    gains = (pulls**2 / (np.add.reduceat(jacobian**2, firsts[:-1], 1) + 1e-300)).sum(axis=1)
    starts = []
    for index in np.argsort(-gains)[:VARIED]:
        parameters = list(member.draft.parameters)
        parameters[index] = replace(parameters[index], by_run=())
        child = replace(member.draft, parameters=tuple(parameters))
        starts.append(Start(child, member, rounds=3 * ROUNDS))
    found = pool.fit_all(starts)
    if best := min(filter(None, found), key=lambda one: one.shot.error, default=None):
        shrink(pool, best)
