"""The two ways in which a run ends early."""


class PlaygroundError(ValueError):
    """A request that cannot be run. The message is one line for the user: it names the field and the fix."""


class Cancelled(Exception):
    """The visitor pressed Stop or left."""
