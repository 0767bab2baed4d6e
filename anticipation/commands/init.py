"""Draft a manifest from a folder of videos, sensor exports and labels.

usage: python -m anticipation.init DIR [output=FILE.csv]

It writes DIR/recordings.csv, or output=, and never replaces a file. root=DIR is the same as DIR.
Recordings are found as a folder for each, as a folder for each stream, or as files that share a name.
"""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig

from anticipation.commands.building import setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.core import InputError
from anticipation.data.manifest import MANIFEST_NAME
from anticipation.evaluation.wording import counted, printable
from anticipation.intake.draft import account, draft_manifest, write_draft


def job(config: DictConfig) -> None:
    """Write the draft, and say what is in it."""
    with plain_errors():
        if config.root is None:
            raise InputError("Give the folder of recordings: python -m anticipation.init DIR")
        root, output = setting(config, "root", Path), setting(config, "output", Path | None)
        manifest = output or root / MANIFEST_NAME
        check = f"python -m anticipation.check {shlex.quote(f'data.root={output or root}')}"
        if os.path.lexists(manifest):
            raise InputError(f"{manifest} exists, and is left as it is. Choose another output=, or run: {check}")
        draft = draft_manifest(root)
        write_draft(manifest, draft)
    print(f"Wrote {manifest}, with {counted(len(draft.rows), 'recording')}.\n")
    print(*map(printable, account(draft)), f"\nCorrect any wrong guess. Next: {check}", sep="\n")


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    bare = [word for word in arguments if Path(word).is_dir() or not re.match(r"-|[\w.+]+=", word)]
    if len(bare) > 1:
        raise InputError(f"Give one folder, not {len(bare)}. Put a name that has spaces in quotes.")
    launch("init", job, [f"root={word}" if word in bare else word for word in arguments])
