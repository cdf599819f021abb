"""The two sides of a comparison: where each one's copy of the package lies."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import re
from dataclasses import dataclass, replace
from pathlib import Path

from morph._base.errors import UsageError
from morph._diff.releases import built_revision, check_is_own, installed_release, requirement_in
from morph._diff.revisions import Repository
from morph._probe.host import Probe
from morph._probe.target import Target

SERVER = "morph._diff.session:serve"
_BUILD_INPUT = re.compile(
    r".*\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|rs|f|f90|go|zig)|.*Cargo\.\w+", re.I
)
_COMPILED = (".so", ".pyd")


@dataclass(frozen=True)
class Side:
    """One version of the target. `python` runs it, or else morph's own interpreter does."""

    target: Target
    label: str
    python: str | None = None

    @property
    def folder(self) -> Path:
        """The folder from which the package is imported."""
        return Path(self.target.folder)

    @property
    def package(self) -> str:
        return self.target.module.partition(".")[0]

    @property
    def is_installed(self) -> bool:
        return self.folder.name in ("site-packages", "dist-packages")

    @property
    def project(self) -> Path:
        """The folder that holds the package's tests and its pyproject.toml, if it has any."""
        return self.folder.parent if self.folder.name in ("src", "lib") else self.folder

    def moved_to(self, folder: Path, label: str, python: str | None) -> Side:
        return Side(replace(self.target, folder=str(folder.resolve()), file=None), label, python)


def new_side(target: Target, python: str | None = None) -> Side:
    """Return the package in the working folder or its `src`, or else the installed one."""
    side = Side(target, "the working copy", python)
    folder = _holder([side.folder, side.folder / "src"], side.package) or _installed_in(side)
    return side.moved_to(folder, side.label, python)


def old_side(new: Side, against: str | None, python: str | None, scratch: Path) -> Side:
    """Return the side that a revision, a requirement or a folder names.

    By default that is the commit at which HEAD left the default branch. A revision is taken out
    into `scratch`.
    """
    is_other_environment = python is not None
    python = python or new.python
    if against is not None and (folder := _holder(_layouts(Path(against)), new.package)):
        if folder.samefile(new.folder) and not is_other_environment:
            raise UsageError(f"{against} holds the new side itself. Name an older copy.")
        return new.moved_to(folder, against, python)
    if against is not None and (requirement := requirement_in(against)):
        check_is_own(requirement, new.package, new.folder, new.project)
        folder = installed_release(requirement, python, scratch)
        if not _holder([folder], new.package):
            raise UsageError(f"{against} has no package {new.package}.")
        return new.moved_to(folder, against, python)
    if against is None and is_other_environment and new.is_installed:
        folder = _installed_in(new.moved_to(scratch, "", python))
        return new.moved_to(folder, str(python), python)
    repository = Repository.around(Path.cwd() if new.is_installed else new.folder)
    if repository is not None and (against or not new.is_installed):
        label, commit = (against, repository.commit_of(against)) if against else repository.base()
        folder = _revision(new, repository, commit, python, scratch)
        return new.moved_to(
            folder, f"{label} in {python}" if is_other_environment else label, python
        )
    if against is None and is_other_environment:
        return new.moved_to(new.folder, str(python), python)
    if against is None:
        raise UsageError(
            f"{new.package} is not in a git checkout. Name the old side with --against: a "
            f"release such as {new.package}==1.0, or a folder."
        )
    raise UsageError(
        f"{against} is no folder that holds {new.package}, and no requirement with a version. "
        f"Nor is {new.package} in a git checkout."
    )


def _revision(
    new: Side, repository: Repository, commit: str, python: str | None, scratch: Path
) -> Path:
    """Take a commit out, build it if need be, and return the folder that holds its package."""
    tree = scratch / repository.root.name
    repository.export(commit, tree)
    is_in_checkout = not new.is_installed and new.folder.is_relative_to(repository.root)
    place = (new.folder if is_in_checkout else Path.cwd().resolve()).relative_to(repository.root)
    project = tree / (place.parent if place.name in ("src", "lib") else place)
    folder = _holder([tree / place, *_layouts(project), *_layouts(tree)], new.package)
    if folder is None:
        raise UsageError(f"commit {commit[:10]} has no {new.package}, so there is no old side.")
    package = new.folder / new.package
    binaries = [file for file in package.rglob("*") if file.suffix in _COMPILED]
    if binaries:
        compiled = {file.name.partition(".")[0] for file in binaries}
        changed = repository.changed_files(commit)
        inputs = [name for name in changed if _BUILD_INPUT.fullmatch(name)]
        _check_is_built([repository.root / name for name in inputs], binaries)
        is_stale = inputs or any(Path(name).stem in compiled for name in changed)
        if is_stale or not is_in_checkout or python != new.python:
            return built_revision(commit, project, python)
    if is_in_checkout:
        repository.copy_generated(package, folder / new.package)
    return folder


def _check_is_built(inputs: list[Path], binaries: list[Path]) -> None:
    """Refuse compiled code that is older than a changed source, since it would hide the change."""
    built = max(file.stat().st_mtime for file in binaries)
    for file in inputs:
        if file.exists() and file.stat().st_mtime > built:
            raise UsageError(f"{file} has changed since the package was built. Build it again.")


def _layouts(folder: Path) -> list[Path]:
    """Return where a package may lie, given a project's folder or the package's own."""
    places = [folder, folder / "src", folder / "lib"]
    if (folder / "__init__.py").is_file() or folder.suffix == ".py":
        places.append(folder.resolve().parent)
    return places if folder.exists() else []


def _holder(folders: list[Path], package: str) -> Path | None:
    """Return the first of these folders from which a package can be imported."""
    for folder in folders:
        if (folder / package / "__init__.py").is_file() or (folder / f"{package}.py").is_file():
            return folder
    suffixes = importlib.machinery.EXTENSION_SUFFIXES
    for folder in folders:  # a namespace package, or a compiled module
        is_compiled = any((folder / f"{package}{suffix}").is_file() for suffix in suffixes)
        if is_compiled or any((folder / package).rglob("*.py")):
            return folder
    return None


def _installed_in(side: Side) -> Path:
    """Return the folder in which a side's interpreter finds the package."""
    with Probe(SERVER, side.target, python=side.python) as probe:
        probe.request("locate")
        folder = probe.answer()
    if folder is None:
        where = side.python or "this environment"
        raise UsageError(
            f"{side.package} is neither in the working folder nor installed in {where}."
        )
    return Path(folder)
