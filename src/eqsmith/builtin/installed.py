"""The plugins that every call starts from."""

from functools import cache

from eqsmith import builtin
from eqsmith.plugin.registry import Registry


def installed_registry() -> Registry:
    """The built-in plugins and those found by entry point."""
    registry = Registry()
    registry.entries = {kind: dict(own) for kind, own in _built_in().entries.items()}
    registry.load_installed()
    return registry


@cache
def _built_in() -> Registry:
    """These parts are immutable, so all calls can share them."""
    registry = Registry()
    registry.add(builtin, "eqsmith")
    return registry
