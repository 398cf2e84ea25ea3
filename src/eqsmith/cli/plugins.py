"""``eqsmith plugins``."""

from eqsmith.builtin.installed import installed_registry


def plugins() -> None:
    """List the installed parts, and any broken plugin."""
    registry = installed_registry()
    width = max(len(name) for entries in registry.entries.values() for name in entries)
    for kind, entries in registry.entries.items():
        lines = [f"{name:{width}}  {entry.plugin}" for name, entry in entries.items()]
        print(kind, *lines or ["none"], sep="\n  ")
    if registry.problems:
        print("broken plugins", *registry.problems, sep="\n  ")
