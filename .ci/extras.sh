#!/usr/bin/env bash
# Runs the tests of each extra with the lowest versions that pyproject.toml declares.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mapfile -t floors < <(.venv/bin/python -c '
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
for one in set(sum(project["optional-dependencies"].values(), project["dependencies"])):
    if ">=" in one:
        print(one.replace(">=", "=="))')
.venv/bin/uv venv --quiet --python .venv/bin/python "$scratch/venv"
.venv/bin/uv pip install --quiet --python "$scratch/venv" . "${floors[@]}" \
    nbformat networkx psutil pytest pytest-xdist scikit-image superqt
"$scratch/venv/bin/python" -m pytest -q -n auto --no-skips --tb=short "$@" \
    tests/perception tests/stochastic tests/study/test_result.py tests/report/test_explorer.py \
    tests/gui/test_{qt,tk,web}.py tests/engine/test_execution.py \
    -k "not jupyter and not pyqt and (cluster or not test_execution)"
