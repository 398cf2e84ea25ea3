"""Labels to names that are safe in an equation."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from eqsmith.data.request import Request, listed
from eqsmith.errors import InputError
from eqsmith.model.numeric import FUNCTIONS

SPACE_NAMES = ("x", "y", "z")
RUN_NAME = re.compile(
    r"(run|trial|ensemble|member|ensemble_member|experiment|trajectory|traj|replicate|rep|repeat"
    r"|reali[sz]ation|batch|seed|episode|simulation)s?(_?(id|no|number|index))?",
    re.IGNORECASE,
)
COUNTER_NAME = re.compile(
    r"(frame|sample|step|scan|record|reading|point|obs|row|line|image|slice|index|idx|id|n[or]"
    r"|num|number|counter|seq)s?(_?(id|n[or]|num|number|index|count))?|(?-i:[ni])",
    re.IGNORECASE,
)
FIELD_LABELS = ("variable", "component", "field", "species", "state", "quantity")
# "x [m]", "x (m)" or "x / m". The brackets of "u(t)" hold no unit.
WITH_UNIT = re.compile(r"(.+?)\s*(?:\[(.*)\]|(?<=\s)\((.*)\)|\((?![txyz, ]+\))(.*)\)|\s/\s*(.+))")
LONGEST_LABEL = 200


def name_and_unit(label: str) -> tuple[str, str]:
    label = " ".join(unicodedata.normalize("NFKC", label[:LONGEST_LABEL]).split())
    # "T (K), Point: 1" has its unit in the middle.
    label, unit = re.sub(r"^([^(\[]+)( [(\[][^,]+[)\]])(, [^(\[]+)$", r"\1\3\2", label), ""
    if found := WITH_UNIT.fullmatch(label):
        label, unit = found[1], found[found.lastindex or 0].strip()
    label = re.sub(r"(?<=\w)\([txyz, ]+\)$", "", label)
    return "t" if label.endswith(" t") else identifier(label), unit


def identifier(text: str) -> str:
    """The words of ``text``, joined by underscores. Empty if it has none."""
    text = unicodedata.normalize("NFKC", text)
    kept = "".join(c if c.isalnum() and f"a{c}".isidentifier() else " " for c in text)
    name = "_".join(kept.split())
    return name if not name or name.isidentifier() else f"c{name}"


def unused(name: str, taken: Collection[str]) -> str:
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}{count}"
    return candidate


def is_run_name(group: str) -> bool:
    """Whether a path ends as "data/run_2" does."""
    return bool(RUN_NAME.fullmatch(re.sub(r"^.*/(?=.)|[\W_]*\d+/?$", "", group)))


def time_name(names: Iterable[str]) -> str | None:
    """The name that says time most clearly: T may be a temperature."""
    found = [name for name in names if name.lower() in ("t", "time")]
    return min(found, key=lambda name: (name == "T", name != "t"), default=None)


class Names:
    """The names of one source's columns or variables, and the ways to refer to them."""

    def __init__(self, labels: Sequence[str], request: Request) -> None:
        self.labels = [label.strip() for label in labels]
        self._request = request
        parsed = [name_and_unit(label) for label in self.labels]
        self._plain = [name or f"c{index}" for index, (name, _) in enumerate(parsed)]
        self.names = list(self._plain)
        chosen = set()
        for old, new in request.options.pairs("rename"):
            if not new or identifier(new) != unicodedata.normalize("NFKC", new):
                raise InputError(f"Cannot rename {old} to {new!r}. Use letters and digits.")
            if (index := self._index(old, self._plain)) is not None:
                self.names[index] = identifier(new)
                chosen.add(index)
                request.renamed.add(old)
        self._separate(chosen)
        self.units = {n: unit for n, (_, unit) in zip(self.names, parsed, strict=True) if unit}
        for key in (
            *request.inputs,
            *request.options.fields,
            *dict(request.options.pairs("ranges")),
        ):
            if name := self.get(key):
                request.aliases[key] = (name,)

    def get(self, key: str) -> str | None:
        index = self._index(key, self.names)
        return None if index is None else self.names[index]

    def find(self, key: str, option: str) -> str:
        if name := self.get(key):
            return name
        raise InputError(f"Unknown name {key!r} in {option}. The names are {listed(self.names)}.")

    def kept(self, candidates: Iterable[str]) -> list[str]:
        """Those of ``candidates`` that the options keep as fields."""
        candidates = list(candidates)
        wanted = [self.find(key, "fields") for key in self._request.options.fields]
        if wanted:
            wanted += filter(None, map(self.get, self._request.inputs))
        return [name for name in dict.fromkeys(wanted or candidates) if name in candidates]

    def asked(self) -> set[str | None]:
        """The names that the options give as fields or inputs."""
        return set(map(self.get, (*self._request.options.fields, *self._request.inputs)))

    def _index(self, key: str, names: list[str]) -> int | None:
        for known in (names, self.labels, self._plain):
            if key in known:
                return known.index(key)
        if key.isdecimal():
            return int(key) if int(key) < len(names) else None
        wanted = name_and_unit(key)[0].casefold()
        alike = [index for index, name in enumerate(self._plain) if name.casefold() == wanted]
        return alike[0] if len(alike) == 1 else None

    def _separate(self, chosen: set[int]) -> None:
        taken: set[str] = set()
        for index in sorted(range(len(self.names)), key=lambda index: index not in chosen):
            name = self.names[index]
            if name in taken:
                if index in chosen:
                    raise InputError(f"The option rename gives the name {name} twice.")
                self.names[index] = unused(name, {*taken, *self.names})
                if not re.search(r"(^|=) ?[-+]?[\d.]", self.labels[index]):  # not a position
                    self._request.note(
                        f"The name {name} is used twice: {self.labels[index]!r} (number {index}) "
                        f"is called {self.names[index]}."
                    )
            taken.add(self.names[index])


def given_name(default: str, request: Request) -> str:
    """The name of something that the data leave unnamed."""
    new = dict(request.options.pairs("rename")).get(default)
    if new:
        request.renamed.add(default)
    return identifier(new or default)


def unambiguous(
    fields: Sequence[str], axes: Sequence[str], time: str | None, spared: str | None
) -> dict[str, str]:
    """New names for those that would read as a derivative or a function.

    Derivatives along the axis ``spared`` alone are meant as such, and stay.
    """
    new: dict[str, str] = {}
    taken = {*fields, *axes, *FUNCTIONS}

    def replace(name: str) -> None:
        new[name] = unused(name.replace("_", ""), taken)
        taken.add(new[name])

    def run_of(names: Iterable[str]) -> str:
        return f"(?:{'|'.join(map(re.escape, names)) or '(?!)'})+"

    for axis in axes:
        if re.fullmatch(run_of(other for other in axes if other != axis), axis):
            replace(axis)
    subscripts = run_of([*(new.get(axis, axis) for axis in axes), *(["t"] if time else [])])
    for name in (*fields, *axes):
        stems = [name[len(other) + 1 :] for other in fields if name.startswith(f"{other}_")]
        if spared and any(re.fullmatch(run_of([spared, "t"]), rest) for rest in stems):
            continue
        if name in FUNCTIONS or any(re.fullmatch(subscripts, rest) for rest in stems):
            replace(name)
    return new
