"""The one error type for problems that the user can fix."""


class InputError(ValueError):
    """Its message names the cause and the way out. Only pages and commands catch it."""


def require_between(name: str, value: float, lowest: float, highest: float) -> None:
    # Written so that NaN fails too.
    if not lowest <= value <= highest:
        raise InputError(f"{name} must be between {lowest:,} and {highest:,}, but it is {value:,}.")
