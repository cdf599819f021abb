"""Install a release of the target, or build a revision of it, into a cache."""

from __future__ import annotations

import hashlib
import importlib.metadata
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from morph._base.errors import UsageError
from morph._diff.programs import install

# How pyproject.toml, setup.cfg and setup.py each give the name of a project, before any other.
_PROJECT_NAME = {
    "pyproject.toml": r"""(?ms)^\[(?:project|tool\.poetry)\].*?^name\s*=\s*["']([\w.-]+)""",
    "setup.cfg": r"(?ms)^\[metadata\].*?^name\s*[=:]\s*([\w.-]+)",
    "setup.py": r"""(?s)setup\(.*?\bname\s*=\s*["']([\w.-]+)""",
}


def requirement_in(text: str) -> Requirement | None:
    """Return the requirement that a text states, if it has a version."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    return requirement if requirement.specifier else None


def check_is_own(requirement: Requirement, package: str, folder: Path, project: Path) -> None:
    """Refuse a requirement that is not the distribution of the package in this folder."""
    names = set(importlib.metadata.packages_distributions().get(package, ()))
    for found in importlib.metadata.distributions(path=[str(folder)]):
        if any(file.parts[0].removesuffix(".py") == package for file in found.files or ()):
            names.add(found.name)
    for name, pattern in _PROJECT_NAME.items():
        if (project / name).is_file():
            names.update(re.findall(pattern, (project / name).read_text("utf-8", "replace"))[:1])
    if canonicalize_name(requirement.name) in map(canonicalize_name, names):
        return
    if names:
        mend = f"which is {' or '.join(sorted(names))}"
    else:
        mend = "which has none. Name it under [project] in pyproject.toml, or install it"
    raise UsageError(f"{requirement.name} is not the distribution of {package}, {mend}.")


def installed_release(requirement: Requirement, python: str | None, scratch: Path) -> Path:
    """Return a folder that holds a release, and the dependencies that this environment lacks."""

    def fill(folder: Path) -> None:
        install(["--no-deps", str(requirement)], folder, python)
        if python is None and (lacking := _lacking_dependencies(folder)):
            install(lacking, folder, python)

    is_pinned = any(
        clause.operator in ("==", "===") and "*" not in clause.version
        for clause in requirement.specifier
    )
    if is_pinned:
        return _cached(str(requirement), python, fill)
    fill(scratch / "release")  # a range may mean another release tomorrow
    return scratch / "release"


def built_revision(commit: str, project: Path, python: str | None) -> Path:
    """Return a folder that holds the project of a commit, with its compiled code built."""
    key = f"{project.name}-{commit}"
    return _cached(key, python, lambda folder: install(["--no-deps", str(project)], folder, python))


def _cached(key: str, python: str | None, fill: Callable[[Path], None]) -> Path:
    """Return the cache's folder for a key and an interpreter. If there is none, `fill` makes it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "morph"
    digest = hashlib.sha256(f"{key} {python or sys.prefix} {sys.version}".encode()).hexdigest()
    folder = cache / f"{re.sub(r'[^A-Za-z0-9.]+', '-', key)[:50]}-{digest[:12]}"
    if folder.is_dir():
        return folder
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as draft:
            fill(Path(draft, "files"))
            Path(draft, "files").rename(folder)  # so that a cut-off install is never used
    except OSError as error:
        if not folder.is_dir():  # or another run was quicker
            raise UsageError(f"cannot write to {cache}: {error}. Set XDG_CACHE_HOME.") from None
    return folder


def _lacking_dependencies(folder: Path) -> list[str]:
    """Return what the distributions in a folder require, and this environment does not have."""
    lacking = []
    for found in importlib.metadata.distributions(path=[str(folder)]):
        for needed in map(Requirement, found.requires or ()):
            if needed.marker and not needed.marker.evaluate({"extra": ""}):
                continue
            present = importlib.metadata.distributions(name=needed.name)
            if not any(needed.specifier.contains(dist.version, True) for dist in present):
                lacking.append(str(needed))
    return lacking
