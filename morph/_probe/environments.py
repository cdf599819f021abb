"""Choose the interpreter that runs a target, when morph is installed as a tool of its own."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path

from morph._probe.target import Target


def project_python(target: Target) -> str | None:
    """Return the interpreter of the project's environment, or `None` to use morph's own.

    Under `uvx` or `pipx run`, morph's environment lacks all that the project depends on. The
    project's is the active one, or else a `.venv` or `venv` in or above the working folder.
    """
    environment = next(filter(_is_environment, _candidates()), None)
    if (
        environment is None
        or environment.samefile(sys.prefix)
        or _has(environment, "morph_testing")
    ):
        return None
    package = target.module.partition(".")[0]
    is_the_projects = target.is_in_folder or _has(environment, package)
    if not is_the_projects and importlib.util.find_spec(package) is not None:
        return None
    return str(environment / "bin" / "python")


def _candidates() -> list[Path]:
    active = [Path(os.environ["VIRTUAL_ENV"])] if os.environ.get("VIRTUAL_ENV") else []
    folders = [Path.cwd()]
    for folder in Path.cwd().parents:
        if (folders[-1] / ".git").exists():
            break
        folders.append(folder)
    else:  # outside a repository, what lies above belongs to something else
        folders = folders[:1]
    return [*active, *(folder / name for folder in folders for name in (".venv", "venv"))]


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() and (folder / "bin" / "python").exists()


def _has(environment: Path, name: str) -> bool:
    """Return whether a module or a distribution of this name is installed in an environment."""
    patterns = (name, f"{name}.py", f"{name}-*.dist-info")
    return any(any(environment.glob(f"lib/*/site-packages/{pattern}")) for pattern in patterns)
