"""The fenced blocks of a page, and the commands that a shell makes of one."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

CHECKED = ("python", "anticipation", "make", "pip")
"""The programs whose arguments the tests look into."""
FOREIGN = ("source", "cd", "git", "wandb", "my_sensor_program")
"""Programs that are not this project's. A page that shows another must add it here."""


class Block(NamedTuple):
    line: int
    language: str
    text: str


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    return [Block(token.map[0] + 1, token.info.strip(), token.content) for token in tokens if token.type == "fence"]


def commands(script, variables):
    """The words of each command, with loops, quotes and variables expanded by bash. None of them is run."""
    # A single write, so that the two sides of a pipe cannot mingle.
    record = """record() { local IFS=$'\\x1f'; printf '%s\\n' "$*" >&3; }"""
    stubs = [f'{name}() {{ record {name} "$@"; }}' for name in (*CHECKED, *FOREIGN)]
    harmless = [f'{name}() {{ command -p {name} "$@"; }}' for name in ("ls", "paste")]
    prelude = ["set -euo pipefail", "exec 3>&1", "PATH=/nowhere", record, *stubs, *harmless]
    shell = ["bash", "-c", "\n".join([*prelude, script])]
    ended = subprocess.run(shell, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert not ended.returncode, f"bash cannot run this block with only CHECKED and FOREIGN: {ended.stderr}"
    return [line.split("\x1f") for line in ended.stdout.splitlines()]
