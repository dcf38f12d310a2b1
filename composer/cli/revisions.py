"""A composition as it was at a git revision. Git is only read, and the working tree stays as it is."""

from __future__ import annotations

import json
import os
import subprocess
from io import BytesIO
from pathlib import Path

from composer.config import Composition
from composer.config.profiles import profile_folder
from composer.diagnostics import ComposerError, absolute, short_path


def at_revision(now: Composition, revision: str) -> Composition:
    """The same selection, with the YAML files of its repository as they were. A file that is newer is empty."""
    root = _repository(now)
    commit = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit is None:
        fix = "name a commit, a branch or a tag; a shallow clone must fetch it first"
        raise ComposerError(f'{root} has no revision "{revision}"', fix=fix, code="no-such-revision")
    # The composition may reach a file through a link, which git does not follow.
    spellings: dict[Path, list[Path]] = {}
    for path in now.inputs:
        spellings.setdefault(path.resolve(), []).append(path)
    top = root.resolve()
    blobs = {
        file: blob
        for file, blob in _changed_since(root, commit.decode().strip()).items()
        if (file.endswith((".yml", ".yaml")) or top / file in spellings) and not (top / file).is_symlink()
    }
    texts = _texts(root, set(filter(None, blobs.values())))
    drafts: dict[Path, str] = {}
    for file, blob in blobs.items():
        if blob and blob not in texts:
            raise ComposerError(f"git cannot read {file} at {revision}", fix="fetch that revision whole")
        drafts |= dict.fromkeys([root / file, *spellings.get(top / file, ())], texts[blob] if blob else "")
    return Composition(now.selection, drafts=drafts)


def _repository(composition: Composition) -> Path:
    """The top of the repository that holds the profile, else one of its overlays."""
    own = profile_folder(composition.selection.profile, composition.home, project=composition.project)
    overlays = [absolute(name) for name in composition.selection.patches]
    for path in (own, composition.home, *overlays):
        if path.exists():
            folder = path if path.is_dir() else path.parent
            if (up := _git(folder, "rev-parse", "--show-toplevel")) is not None:
                top = Path(os.fsdecode(up.removesuffix(b"\n")))
                # As the composition spells it, where a link leads there.
                return next((spelt for spelt in (folder, *folder.parents) if spelt.resolve() == top), top)
    message = f"the profile's files are in no git repository: {short_path(own)}"
    raise ComposerError(message, fix="to compare with another profile, use --against", code="no-repository")


def _changed_since(root: Path, commit: str) -> dict[str, str | None]:
    """Each file that may differ, with its old blob if it has one. Unlike `git diff`, these leave the index alone."""
    changed = _git(root, "diff-index", "-z", "--raw", "--no-renames", commit, "--")
    untracked = _git(root, "ls-files", "-z", "--others", "--exclude-standard")
    if changed is None or untracked is None:
        raise ComposerError(
            f"git cannot compare {root} with {commit}", fix="see what `git status` says there"
        )
    fields = os.fsdecode(changed).split("\0")[:-1]
    blobs: dict[str, str | None] = dict.fromkeys(os.fsdecode(untracked).split("\0")[:-1])
    for summary, file in zip(fields[::2], fields[1::2], strict=True):
        _, _, blob, _, status = summary.split()
        blobs[file] = None if status == "A" else blob
    return blobs


def _texts(root: Path, blobs: set[str]) -> dict[str, str]:
    """The text of each blob that git has. One process reads them all, since a repository may have thousands."""
    reply = BytesIO(_git(root, "cat-file", "--batch", stdin="\n".join(blobs).encode()) or b"")
    texts = {}
    for header in reply:
        blob, kind, *size = header.decode().split()
        if kind != "missing":
            data = reply.read(int(size[0]) + 1)[:-1]  # A line break follows each.
            texts[blob] = data.decode(json.detect_encoding(data), "replace")
    return texts


def _git(folder: Path, *words: str, stdin: bytes = b"") -> bytes | None:
    """What git prints, or None if it fails."""
    try:
        done = subprocess.run(["git", "-C", folder, *words], input=stdin, capture_output=True)
    except FileNotFoundError:
        raise ComposerError("--rev needs git, which is not on the PATH", fix="install git") from None
    return None if done.returncode else done.stdout
