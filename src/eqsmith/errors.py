"""The errors that users are meant to see."""


class EqsmithError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(EqsmithError, ValueError):
    """Data or options that cannot be used. The message names the cause and the remedy."""


class PluginError(EqsmithError):
    """A plugin broke its contract. The message names the plugin."""


class SimulationError(EqsmithError):
    """An equation could not be integrated to the end."""
