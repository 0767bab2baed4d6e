"""The `anticipation` command, which offers each `python -m anticipation.NAME` as a subcommand."""

import ast
import sys
from importlib import import_module
from pathlib import Path

import anticipation
from anticipation.commands.launch import plain_errors
from anticipation.core import suggestion

_HOME = Path(anticipation.__file__).parent
_COMMANDS = (
    "init",
    "check",
    "train",
    "study",
    "report",
    "predict",
    "live",
    "extract",
    "cache",
    "tracks",
    "database",
    "dashboard",
)


def _usage(command: str) -> str:
    # Read, not imported: a command's libraries take seconds to load.
    return ast.get_docstring(ast.parse((_HOME / "commands" / f"{command}.py").read_bytes())) or ""


def run(command: str, arguments: list[str]) -> None:
    """Run one command, or print its help."""
    if {"-h", "--help"} & set(arguments):
        return print(_usage(command))
    with plain_errors():
        import_module(f"anticipation.commands.{command}").main(arguments)


def main() -> None:
    """Dispatch on the first argument."""
    command, *arguments = sys.argv[1:] or ["--help"]
    if command == "--version":
        print(anticipation.__version__)
    elif command in ("-h", "--help"):
        lines = [f"  {name:10}{_usage(name).splitlines()[0]}" for name in _COMMANDS]
        print(anticipation.__doc__, "", "usage: anticipation COMMAND [KEY=VALUE ...] [--help]", "", *lines, sep="\n")
    elif command in _COMMANDS:
        run(command, arguments)
    else:
        sys.exit(f"Error: There is no command {command!r}. {suggestion(command, _COMMANDS)}")


if __name__ == "__main__":
    main()
