"""Find a git revision, and take it out without touching the checkout, its index or its stashes."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from morph._base.errors import UsageError
from morph._diff.programs import git

_USUAL_BRANCHES = ("main", "master", "trunk")
_DEEPEN = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Repository | None:
        """Return the repository whose checkout holds a folder."""
        root = git(folder, "rev-parse", "--show-toplevel")
        return cls(Path(root).resolve()) if root else None

    def _git(self, *words: str) -> str | None:
        return git(self.root, *words)

    @property
    def _is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository") == "true"

    def _commit(self, name: str) -> str | None:
        return self._git(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        )

    def commit_of(self, name: str) -> str:
        """Return the commit that a branch, a tag or any other revision names."""
        if commit := self._commit(name) or self._commit(f"origin/{name}"):
            return commit
        problem = f"{name} is no git revision, no folder, and no requirement with a version."
        if self._is_shallow:
            problem += f" This clone is shallow. {_DEEPEN}"
        raise UsageError(problem)

    def base(self) -> tuple[str, str]:
        """Return the name of the default branch, and the commit at which HEAD left it."""
        if (head := self._commit("HEAD")) is None:
            raise UsageError("this repository has no commit yet, so there is no old side.")
        branch = self._default_branch()
        if branch == self._git("branch", "--show-current"):
            return branch, head
        tips = filter(None, map(self._commit, (f"refs/heads/{branch}", f"origin/{branch}")))
        if base := self._git("merge-base", head, *tips):
            return branch, base
        raise UsageError(
            f"this clone lacks the commit at which HEAD left {branch}. {_DEEPEN} "
            "Or name the old side with --against."
        )

    def _default_branch(self) -> str:
        if pull_requests_base := os.environ.get("GITHUB_BASE_REF"):
            return pull_requests_base
        if remote := self._git("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"):
            return remote.removeprefix("origin/")
        for branch in _USUAL_BRANCHES:
            if self._commit(f"refs/heads/{branch}") or self._commit(f"origin/{branch}"):
                return branch
        branches = (self._git("branch", "--format=%(refname:short)") or "").splitlines()
        if len(branches) == 1 and not self._git("remote"):
            return branches[0]
        raise UsageError(
            "cannot tell the default branch. Name the old side with --against. If this clone "
            "has one branch only, fetch the others, or give actions/checkout `fetch-depth: 0`."
        )

    def export(self, commit: str, folder: Path) -> None:
        """Write the files of a commit into a new folder, through an index of its own."""
        own = {"GIT_INDEX_FILE": f"{folder}.index", "GIT_LFS_SKIP_SMUDGE": "1"}
        quiet = ("-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}")
        folder.mkdir()
        for words in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={folder}/")):
            if git(self.root, *quiet, *words, **own) is None:
                raise UsageError(f"git cannot take out the files of {commit[:10]}.")

    def changed_files(self, commit: str) -> list[str]:
        """Return the tracked files in which the checkout differs from a commit."""
        return (self._git("diff", "--name-only", "-z", commit, "--") or "").split("\0")[:-1]

    def copy_generated(self, package: Path, old_package: Path) -> None:
        """Give an exported package the files that git ignores, such as a `_version.py`."""
        if not package.is_dir():
            return
        ignored = git(package, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
        for name in (ignored or "").split("\0")[:-1]:
            source, copy = package / name, old_package / name
            if source.is_file() and "__pycache__" not in name and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, copy)
