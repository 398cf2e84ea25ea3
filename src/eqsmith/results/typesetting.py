"""Equations as LaTeX and as MathML, with derivatives as subscripts."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from eqsmith.model import Call, Constant, Coordinate, Equation, Expression, Field, FieldAt, Number
from eqsmith.model.curves import is_scaled_by_curve
from eqsmith.model.domain import subscript
from eqsmith.model.equation import SHORT
from eqsmith.model.expression import MINUS_ONE, ONE, Applied, Direction, Operation, Symbol, call
from eqsmith.model.notation import ATOM, POWER, PRODUCT, SUM, text
from eqsmith.selection.outcome import Doubt

GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
GREEK = dict(zip(GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{} "}
    | {"\\": r"\backslash{}", "^": r"\wedge{}", "~": r"\sim{}", "\n": r"\ "}
    | {letter: f"{{\\{name}}}" for name, letter in GREEK.items()}
)
PROSE_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)
FUNCTION_NAMES = {"Max": "max", "Min": "min", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}


@dataclass(frozen=True)
class Markup:
    """A language for formulas: how it escapes text, and a template for each construction."""

    escaped: Callable[[str], str]
    letter: str
    word: str
    function: str
    number: str
    power_of_ten: str
    subscript: str
    superscript: str
    both_scripts: str
    fraction: str
    root: str
    brackets: str
    bars: str
    negative: str
    plus: str
    minus: str
    times: str
    beside: str
    comma: str
    equals: str
    number_format: str = SHORT
    takes_templates: bool = False  # those that operators give

    def equation(self, equation: Equation) -> str:
        return "".join(self.pieces(equation))

    def pieces(self, equation: Equation) -> list[str]:
        """The equation, cut before each sign between its terms."""
        pairs = zip(equation.terms, equation.coefficients, strict=True)
        first, *rest = [_scaled(c, term.expression) for term, c in pairs] or [Number(0.0)]
        own = replace(self, number_format=equation.number_format)
        opening = own.formula(equation.target.expression) + own.equals + own.formula(first)
        return [opening, *map(own._added, rest)]

    def formula(self, expression: Expression, within: int = SUM) -> str:
        """The formula, in brackets if it binds more loosely than ``within``."""
        if magnitude := _without_minus(expression):
            written, binding = self.negative % self.formula(magnitude, PRODUCT), SUM
        else:
            written, binding = self._unsigned(expression)
        return self.brackets % written if binding < within else written

    def _unsigned(self, expression: Expression) -> tuple[str, int]:
        match expression:
            case Operation():
                return self._unsigned(expression.written)
            case Direction(name):
                return self.subscript % (self.letter % "e", self._name(name)), ATOM
            case Applied(name, arguments) if self.takes_templates and (
                own := getattr(expression.operator, "latex", None)
            ):
                return self._templated(own, arguments), PRODUCT
            case Field(name, ()) | Coordinate(name) | Symbol(name):
                return self._name(name), ATOM
            case Field(name, axes):
                return self.subscript % (self._name(name), self._axes(axes)), ATOM
            case Number() | Constant():
                digits, _, exponent = text(expression, self.number_format).partition("e")
                if not exponent:
                    return self.number % digits, ATOM
                return self.power_of_ten % (digits, self.formula(Number(int(exponent)))), PRODUCT
            case Call("+", (left, right)):
                return self.formula(left) + self._added(right), SUM
            case Call("*", (left, right)):
                sign = self.times if _starts_with_digit(right) else self.beside
                return self.formula(left, PRODUCT) + sign + self.formula(right, PRODUCT), PRODUCT
            case Call("/", (above, below)):
                return self.fraction % (self.formula(above), self.formula(below)), POWER
            case Call("**", (Field(name, axes), power)) if axes:
                parts = self._name(name), self._axes(axes), self.formula(power)
                return self.both_scripts % parts, POWER
            case Call("**", (base, power)):
                return self.superscript % (self.formula(base, ATOM), self.formula(power)), POWER
            case Call("sqrt", (argument,)):
                return self.root % self.formula(argument), POWER
            case Call("Abs", (argument,)):
                return self.bars % self.formula(argument), ATOM
            case FieldAt(name, arguments):
                head = self._name(name)
            case Call(name, arguments):
                head = self.function % self.escaped(FUNCTION_NAMES.get(name, name))
        return head + self.brackets % self.comma.join(map(self.formula, arguments)), ATOM

    def _templated(self, template: str, arguments: Sequence[Expression]) -> str:
        """``#1`` stands for the first argument, as in a LaTeX macro."""
        written = {f"#{n}": self.formula(a, POWER) for n, a in enumerate(arguments, start=1)}
        return re.sub(r"#\d", lambda place: written.get(place[0], ""), template)

    def _added(self, part: Expression) -> str:
        magnitude = _without_minus(part)
        return (self.minus if magnitude else self.plus) + self.formula(magnitude or part, PRODUCT)

    def _axes(self, axes: tuple[str, ...]) -> str:
        return "".join(self._name(subscript(axis)) for axis in axes)

    def _name(self, name: str) -> str:
        symbol = GREEK.get(name, name)
        return (self.letter if len(symbol) == 1 else self.word) % self.escaped(symbol)


def _scaled(coefficient: float, term: Expression) -> Expression:
    if is_scaled_by_curve(coefficient, term):
        return call("*", Number(coefficient), term)
    match term:
        case Call("/", (above, below)) if above == ONE:
            return Call("/", (Constant(coefficient), below))
    return call("*", Constant(coefficient), term)


def _without_minus(expression: Expression) -> Expression | None:
    """The formula less its leading minus sign; None if it has none."""
    match expression:
        case Operation():
            return None
        case Number(value) | Constant(value) if value < 0:
            return type(expression)(-value)
        case Call("*", (left, right)) if left == MINUS_ONE:
            return right
        case Call("*" | "/" as name, (left, right)) if magnitude := _without_minus(left):
            return Call(name, (magnitude, right))
    return None


def _starts_with_digit(expression: Expression) -> bool:
    return re.match(r"\d", text(expression)) is not None


LATEX = Markup(
    takes_templates=True,
    escaped=lambda name: name.translate(LATEX_ESCAPES),
    letter="%s",
    word=r"\mathrm{%s}",
    function=r"\operatorname{%s}",
    number="%s",
    power_of_ten=r"%s \times 10^{%s}",
    subscript="%s_{%s}",
    superscript="%s^{%s}",
    both_scripts="%s_{%s}^{%s}",
    fraction=r"\frac{%s}{%s}",
    root=r"\sqrt{%s}",
    brackets=r"\left(%s\right)",
    bars=r"\left|%s\right|",
    negative="-%s",
    plus=" + ",
    minus=" - ",
    times=r" \cdot ",
    beside=r"\,",
    comma=", ",
    equals=" = ",
)
MATHML = Markup(
    escaped=html.escape,
    letter="<mi>%s</mi>",
    word="<mi>%s</mi>",
    function="<mi>%s</mi>",
    number="<mn>%s</mn>",
    power_of_ten="<mn>%s</mn><mo>×</mo><msup><mn>10</mn><mrow>%s</mrow></msup>",
    subscript="<msub>%s<mrow>%s</mrow></msub>",
    superscript="<msup><mrow>%s</mrow><mrow>%s</mrow></msup>",
    both_scripts="<msubsup>%s<mrow>%s</mrow><mrow>%s</mrow></msubsup>",
    fraction="<mfrac><mrow>%s</mrow><mrow>%s</mrow></mfrac>",
    root="<msqrt>%s</msqrt>",
    brackets="<mrow><mo>(</mo>%s<mo>)</mo></mrow>",
    bars="<mrow><mo>|</mo>%s<mo>|</mo></mrow>",
    negative='<mo form="prefix">−</mo>%s',
    plus='<mo form="infix">+</mo>',
    minus='<mo form="infix">−</mo>',
    times="<mo>⋅</mo>",
    beside='<mspace width="0.17em"></mspace>',
    comma="<mo>,</mo>",
    equals="<mo>=</mo>",
)


def latex(equations: Sequence[Equation]) -> str:
    """The contents of a math environment: one equation, or several aligned at ``=``."""
    if len(equations) == 1:
        return LATEX.equation(equations[0])
    rows = " \\\\\n".join(LATEX.equation(e).replace(" = ", " &= ", 1) for e in equations)
    return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"


def latex_with_doubts(equations: Sequence[Equation], doubts: Sequence[Doubt]) -> str:
    """Displayed equations, then a paragraph for each doubt."""
    paragraphs = (f"Doubt: {doubt}".translate(PROSE_ESCAPES) for doubt in doubts)
    return "\n\n".join((f"$${latex(equations)}$$", *paragraphs))
