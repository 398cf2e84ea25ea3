import pytest

from eqsmith.model import Domain, Equation, parse_term


def build(laws, space="", inputs=(), time="t"):
    """Equations and their domain, from {"u_t": {"u_xx": 0.1}}."""
    fields = tuple(dict.fromkeys(target.partition("_")[0] for target in laws))
    domain = Domain((*fields, *inputs), time, tuple(space), tuple(inputs))
    equations = [
        Equation(
            parse_term(target, domain),
            tuple(parse_term(term, domain) for term in terms),
            tuple(terms.values()),
        )
        for target, terms in laws.items()
    ]
    return equations, domain


@pytest.fixture(scope="session")
def law():
    return build
