"""The ways in which a task can fail, told apart by who can mend them."""


class Error(Exception):
    """Any of referent's errors."""


class InputError(Error, ValueError):
    """The caller's file, text or option is at fault. From a tool, it is shown to the planner."""


class FailedError(Error, RuntimeError):
    """A download, disk, model or server failed."""


class Stopped(BaseException):
    """A spent budget, on its way through a tool to the agent. No `except Exception` should hold it up."""
