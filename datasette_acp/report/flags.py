"""An option as a command-line flag. The command imports this before numpy."""


def format_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
