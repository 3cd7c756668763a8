"""The one error that users see."""


class RefopsError(Exception):
    """refops could not judge. The message names the cause, and the CLI exits with status 2."""
