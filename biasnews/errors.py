"""Failures that end a command with one message instead of a traceback."""


class UserError(Exception):
    """Bad input or settings. The message names the place, the cause and, where known, the fix."""


class Interrupted(BaseException):
    """Ctrl-C or SIGTERM. Not an `Exception`, so that no library mistakes it for a fault to retry."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_code = 128 + signal_number


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
