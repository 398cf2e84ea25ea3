"""Compare unit labels. Nothing is converted, so a label may be any text, such as cells/mL."""

import re
import unicodedata
from collections import Counter

from eqsmith.calendars import SPELLINGS
from eqsmith.errors import InputError

PREFIXES = {"": "", "nano": "n", "micro": "u", "milli": "m", "centi": "c", "deci": "d", "kilo": "k"}
SYMBOLS = {"meter": "m", "metre": "m", "gram": "g", "liter": "L", "litre": "L", "mole": "mol"}
SYMBOLS |= {"kelvin": "K", "volt": "V", "ampere": "A", "newton": "N", "pascal": "Pa", "watt": "W"}
SYMBOLS |= {"joule": "J", "hertz": "Hz", "radian": "rad", "molar": "M"}
# Names match in any case and in the plural. Symbols are case-sensitive: mM is not mm.
NAMES = {
    prefix + name: prefix_symbol + symbol
    for prefix, prefix_symbol in PREFIXES.items()
    for name, symbol in SYMBOLS.items()
}
NAMES |= SPELLINGS | {"min": "min", "yr": "yr", "week": "wk", "month": "month", "percent": "%"}
NAMES |= {"degree": "°", "deg": "°"}
ALIASES = {f"{prefix}l": f"{prefix}L" for prefix in PREFIXES.values()}
FACTOR = re.compile(r"\s*([/*.·⋅]?)\s*((?:[^\W\d]|[°%])++)(?:\^?([-+]?\d+))?")


def are_equal_units(first: str, second: str) -> bool:
    """Return whether ``first`` and ``second`` spell the same unit, as g/L and g l-1 do."""
    return _parse_unit(first) == _parse_unit(second)


def check_unit(name: str, unit: str | None, model_unit: str | None) -> None:
    """Raise ``InputError`` if ``unit`` and ``model_unit`` of ``name`` are stated and differ."""
    if unit and model_unit and not are_equal_units(unit, model_unit):
        raise InputError(
            f"{name} is given in {unit}, but the model has it in {model_unit}. "
            f"Convert it to {model_unit}, or correct its unit label."
        )


def _parse_unit(label: str) -> Counter[tuple[str, bool]] | str:
    """Return the exponents of ``label`` by (symbol, is in the denominator).

    Factors do not cancel, since g/g is not mol/mol. A label that is not a product of powers is
    returned as text without whitespace.
    """
    text = unicodedata.normalize("NFKC", label).strip()
    for old, new in (("−", "-"), ("μ", "u"), ("**", "^"), (" per ", "/")):
        text = text.replace(old, new)
    text = re.sub(r"(?i)(°|\bdeg(rees?)?)[ _]?c(elsius)?\b|\bcelsius\b", "°C", text)
    text = re.sub(r"^[1-]\s*(?=/|$)", "", text)
    text = re.sub(
        r"/\s*\(([^()/]+)\)(?![\d^-])",
        lambda group: "/" + re.sub(r"[\s*.·⋅]+", "/", group[1].strip()),
        text,
    )
    if FACTOR.sub("", text):
        return "".join(text.split())
    exponents: Counter[tuple[str, bool]] = Counter()
    for operator, word, power in FACTOR.findall(text):
        exponent = int(power or 1) * (-1 if operator == "/" else 1)
        symbol = NAMES.get(word.lower().removesuffix("s")) or ALIASES.get(word, word)
        exponents[symbol, exponent < 0] += abs(exponent)
    return exponents
