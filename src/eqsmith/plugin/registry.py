"""Collects parts from plugins. A broken plugin is reported by name and left out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from types import SimpleNamespace
from typing import Any

import pluggy

from eqsmith.errors import InputError
from eqsmith.plugin import hooks


@dataclass(frozen=True)
class Entry:
    kind: str
    part: Any
    plugin: str


class Registry:
    """Parts by kind and name. Each discovery has its own, so nothing is shared between calls."""

    def __init__(self) -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in hooks.KINDS}
        self.problems: list[str] = []

    def load_installed(self) -> None:
        for entry_point in _entry_points():
            self._guarded(entry_point.name, entry_point.load, replace=False)

    def add(self, plugin: object, name: str | None = None) -> list[Entry]:
        """Register an object or module with hooks, or a bare part. It may replace namesakes."""
        label = name or getattr(plugin, "name", None) or getattr(plugin, "__name__", None)
        return self._guarded(str(label or type(plugin).__name__), lambda: plugin, replace=True)

    def resolve(self, kind: str, choice: object) -> Any:
        """The part that a name stands for, or the given object if it keeps the contract."""
        if isinstance(choice, str):
            if choice not in self.entries[kind]:
                known = ", ".join(self.entries[kind])
                problems = "".join(f" {problem}" for problem in self.problems)
                raise InputError(f"There is no {kind} {choice!r}. Choose from: {known}.{problems}")
            return self.entries[kind][choice].part
        if fault := contract_fault(kind, choice):
            raise InputError(f"Cannot use this {kind}: {fault}.")
        return choice

    @property
    def operators(self) -> dict[str, tuple[Any, str]]:
        """As ``Domain.operators`` has them."""
        return {name: (e.part, e.plugin) for name, e in self.entries["operator"].items()}

    def _guarded(self, name: str, load: Callable[[], object], replace: bool) -> list[Entry]:
        try:
            known = {kind: [e.part for e in own.values()] for kind, own in self.entries.items()}
            offered = _parts(load(), name, known)
            entries = [
                Entry(kind, part, name)
                for kind, parts in offered.items()
                for part in {id(each): each for each in parts}.values()
                if _count(part, parts) > _count(part, known[kind])
            ]
            kept = {
                kind: {n: e for n, e in self.entries[kind].items() if _count(e.part, parts)}
                for kind, parts in offered.items()
            }
            for entry in entries:
                if fault := contract_fault(entry.kind, entry.part):
                    raise TypeError(f"its {entry.kind} {fault}")
                if not replace and (taken := kept[entry.kind].get(entry.part.name)):
                    raise TypeError(
                        f"{taken.plugin!r} already has a {entry.kind} {entry.part.name!r}"
                    )
        except (Exception, SystemExit) as failure:
            self.problems.append(f"The plugin {name!r} was left out: {cause(failure)}.")
            return []
        self.entries.update(kept)
        for entry in entries:
            self.entries[entry.kind][entry.part.name] = entry
        return entries


def cause(failure: BaseException) -> str:
    """A failure as part of a sentence."""
    return f"{type(failure).__name__}: {failure}".rstrip(".: ")


@cache
def _entry_points() -> list[metadata.EntryPoint]:
    return sorted(metadata.entry_points(group=hooks.PROJECT), key=lambda point: point.name)


def _count(part: object, parts: list[Any]) -> int:
    return sum(part is other for other in parts)


def _parts(plugin: object, label: str, known: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """By kind, the known parts and the plugin's own, as its wrapper hooks leave them."""
    if isinstance(plugin, type):
        plugin = plugin()
    kinds = hooks.KINDS.items() if hasattr(plugin, "name") else ()  # protocols are slow to check
    if bare := [kind for kind, (_, contract) in kinds if isinstance(plugin, contract)]:
        return {kind: [*known[kind], plugin] for kind in bare}
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(plugin, label)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise TypeError("it has no @eqsmith.hookimpl hook, and is not itself a part with a name")
    earlier = {
        name: hooks.hookimpl(trylast=True)(_giving(known[kind]))
        for kind, (name, _) in hooks.KINDS.items()
    }
    manager.register(SimpleNamespace(**earlier))
    found = {}
    for kind, (name, _) in hooks.KINDS.items():
        hook = getattr(manager.hook, name)
        answers = hook()  # pluggy leaves out None
        is_wrapped = any(each.wrapper or each.hookwrapper for each in hook.get_hookimpls())
        is_short = not is_wrapped and len(answers) < len(hook.get_hookimpls())
        if answers is None or is_short or not all(isinstance(a, Iterable) for a in answers):
            wanted = "a list of lists" if is_wrapped else "a list"
            raise TypeError(f"its hook {name} must return {wanted}")
        found[kind] = [part for parts in answers for part in parts]
    return found


def _giving(parts: list[Any]) -> Callable[[], list[Any]]:
    return lambda: list(parts)


def contract_fault(kind: str, part: object) -> str | None:
    """Why the object is not a part of this kind, or None if it is."""
    contract = hooks.KINDS[kind][1]
    if isinstance(part, type):
        return f"{part.__name__} is a class, where an instance is needed"
    if isinstance(part, contract) and isinstance(getattr(part, "name", None), str):
        return None
    lacking = [m for m in vars(contract) if not m.startswith("_") and not hasattr(part, m)]
    return f"{part!r} is not a {contract.__name__}: it lacks {', '.join(lacking) or 'a name'}"
