"""What may stand in each field's equation: the user's knowledge, and the default exclusions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eqsmith.errors import InputError
from eqsmith.model import Domain, Equation, Factor, Field, Model, Term, parse_term
from eqsmith.model.domain import subscript
from eqsmith.plugin.contracts import TermFilter

SIGNS = {"+": 1, "positive": 1, 1: 1, "-": -1, "negative": -1, -1: -1}


@dataclass(frozen=True)
class Knowledge:
    """For one field."""

    domain: Domain
    field: str
    target: Term | None
    extra: tuple[Term, ...]
    required: tuple[Term, ...]
    forbidden: frozenset[Term]
    signs: Mapping[Term, int]
    fixed: Mapping[str, float]  # the known coefficients of required terms, by their shapes
    filters: Sequence[TermFilter]
    switches: frozenset[Field] = frozenset()  # have two values, so their functions say nothing new

    def allows(self, term: Term, target: Term) -> bool:
        if term == target or term in self.forbidden:
            return False
        if self.requires(term) or term in self.extra:
            return True
        for switch in self.switches:
            reading = [f for f in term.factors if switch in f.fields and f.is_pointwise]
            if reading not in ([], [Factor(switch)]):
                return False
        is_solvable = is_explicit(term, target, self.domain) or couples(term, target, self.domain)
        return is_solvable and self.passes_filters(term, target)

    def permits(self, term: Term, target: Term) -> bool:
        """For a term that is known to read only states and inputs."""
        return term not in self.forbidden and self.passes_filters(term, target)

    def admits(self, equation: Equation) -> bool:
        """Whether it holds every required term, and no term that is not allowed."""
        shapes = {term.shape for term in equation.terms} if self.required else ()
        return all(term.shape in shapes for term in self.required) and all(
            self.allows(term, equation.target) for term in equation.terms
        )

    def requires(self, term: Term) -> bool:
        """A required term stays so whatever its constants are fitted to."""
        return any(term.shape == required.shape for required in self.required)

    def required_in(self, equation: Equation | None) -> list[Term]:
        """The required terms, with their constants as the equation has them."""
        fitted = {term.shape: term for term in equation.terms} if equation and self.required else {}
        return [fitted.get(term.shape, term) for term in self.required]

    def reductions(self, equation: Equation) -> list[Equation]:
        """The equation less each term that it can spare, without coefficients."""
        return [
            Equation(equation.target, equation.terms[:index] + equation.terms[index + 1 :], ())
            for index, term in enumerate(equation.terms)
            if not self.requires(term)
        ]

    def has_signs(self, equation: Equation) -> bool:
        pairs = zip(equation.terms, equation.coefficients, strict=True)
        return not self.signs or all(self.signs.get(term, 0) * value >= 0 for term, value in pairs)

    def passes_filters(self, term: Term, target: Term) -> bool:
        return all(veto.allows(term, target, self.domain) for veto in self.filters)


def lead_order(fields: Iterable[Field], domain: Domain) -> int:
    """The highest order of derivative in time, or along the first axis of a static problem."""
    return max((field.axes.count(domain.axes[0]) for field in fields), default=0)


def is_explicit(term: Term, target: Term, domain: Domain) -> bool:
    """Whether the term leaves the target the highest derivative.

    Otherwise one field's rate would stand in for another's. ``u_txx`` beside ``u_t`` is allowed.
    """
    order = lead_order(target.fields, domain)
    if not order:
        return not set(target.factors) <= set(term.factors)
    for field in term.fields:
        own = field.axes.count(domain.axes[0])
        if own and field.name in domain.inputs and domain.time:
            return False
        is_mixed = term.as_field and len(field.axes) > own and domain.time
        if own > order or (
            own == order and not (is_mixed and field.name == target.fields[-1].name)
        ):
            return False
    return True


def is_coupled(target: Term, domain: Domain) -> bool:
    """Whether the target is an acceleration in a system of ODEs, which others may then drive."""
    is_system = domain.time is not None and not domain.space and len(domain.modelled) > 1
    return is_system and target.as_field is not None and target.order == 2


def couples(term: Term, target: Term, domain: Domain) -> bool:
    """Whether the term is another field's acceleration times a function of the positions.

    With a constant in place of the function, the system could be written without the term.
    """
    moving = [factor.expression for factor in term.factors if factor.order]
    if len(moving) != 1 or len(term.factors) < 2 or not is_coupled(target, domain):
        return False
    others = (name for name in domain.modelled if name != target.fields[0].name)
    return moving[0] in [domain.derivative(name, *domain.axes * 2) for name in others]


def read_knowledge(
    domain: Domain,
    filters: Sequence[TermFilter],
    target: Any,
    terms: Any,
    require: Any,
    forbid: Any,
    signs: Any,
) -> list[Knowledge]:
    """One per modelled field, from the keywords of ``discover``."""
    targets = _targets(target, domain)
    if signs is not None and not isinstance(signs, Mapping):
        raise InputError("`signs` maps terms to signs, as in {'u_xx': '+'}.")
    by_field = any(isinstance(value, Mapping) for value in (signs or {}).values())
    knowledge = []
    for field in domain.modelled:
        extra, required, forbidden = (
            tuple(dict.fromkeys(parse_term(t, domain) for t in _listed(_own(given, field, domain))))
            for given in (terms, require, forbid)
        )
        if clash := set(required) & {*forbidden, targets.get(field)}:
            raise InputError(
                f"{min(clash)} is required on the right side for {field}, but is also forbidden "
                "or the left side. Remove it from one of them."
            )
        own_signs = (_own(signs, field, domain) if by_field else signs) or {}
        wanted = {parse_term(term, domain): _sign(sign) for term, sign in own_signs.items()}
        own = targets.get(field), extra, required, frozenset(forbidden), wanted
        knowledge.append(Knowledge(domain, field, *own, {}, filters))
    return knowledge


def _targets(given: Any, domain: Domain) -> dict[str, Term]:
    targets: dict[str, Term] = {}
    pairs = given.items() if isinstance(given, Mapping) else ((None, t) for t in _listed(given))
    for field, formula in pairs:
        term = parse_term(formula, domain)
        if field is None and term.fields:
            field = max(term.fields, key=lambda read: len(read.axes)).name
        if field not in domain.modelled or field in targets or not term.fields:
            raise InputError(
                f"Cannot use the target {formula!r}. Give at most one for each of "
                f"{', '.join(domain.modelled)}, such as "
                f"{domain.modelled[0]}_{subscript(domain.axes[0])}."
            )
        targets[field] = term
    return targets


def _own(given: Any, field: str, domain: Domain) -> Any:
    if not isinstance(given, Mapping):
        return given
    if unknown := [key for key in given if key not in domain.modelled]:
        raise InputError(
            f"{unknown[0]!r} gets no equation. The fields that do are {', '.join(domain.modelled)}."
        )
    return given.get(field)


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    if isinstance(given, set | frozenset):
        return sorted(given, key=str)
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _sign(given: Any) -> int:
    if not isinstance(given, str | int | float) or given not in SIGNS:
        raise InputError(f"A sign is '+', '-', 1 or -1, not {given!r}.")
    return SIGNS[given]


def mentioned(knowledge: Sequence[Knowledge], known: Model) -> set[str]:
    """The fields that the user's own terms read undifferentiated, so that their zero matters."""
    terms = [
        term
        for own in knowledge
        for term in (*own.extra, *own.required, *own.forbidden, *own.signs, own.target or Term())
    ]
    read = [*(field for term in terms for field in term.fields), *known.nodes]
    return {node.name for node in read if isinstance(node, Field) and not node.axes}
