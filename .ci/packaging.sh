#!/usr/bin/env bash
# Tries morph as users get it: built, installed without extras, and run outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
uv=$root/.venv/bin/uv
python=$root/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install() { # NAME PYTHON PACKAGE...
    "$uv" venv --quiet --python "$2" "$scratch/$1"
    "$uv" pip install --quiet --python "$scratch/$1" "${@:3}"
}

as_a_new_user() { # NAME
    (cd "$scratch" && "$scratch/$1/bin/python" "$root/.ci/new_user.py" "$root/README.md")
}

core_tests() { # NAME FLAG...
    "$scratch/$1/bin/python" -VV
    (cd "$scratch/suite" && "$scratch/$1/bin/python" -m pytest -q --tb=short --disable-warnings \
        -k "not cluster" "${@:2}" | tail -n 60)
}

echo "== The wheel, built from the sdist, holds only morph/"
"$uv" build --quiet --out-dir "$scratch/dist"
wheel=$(echo "$scratch"/dist/*.whl)
files=$("$python" -m zipfile -l "$wheel" | tail -n +2)
grep -q '^morph/py.typed' <<<"$files"
if grep -Ev '^(morph/|morph_testing-[^/]*\.dist-info/)' <<<"$files"; then exit 1; fi

echo "== From the wheel"
install wheel "$python" "$wheel" pytest
as_a_new_user wheel

echo "== From a git URL"
install git "$python" "morph-testing @ git+file://$root" pytest
as_a_new_user git

mkdir -p "$scratch/suite/tests"
cp conftest.py pyproject.toml "$scratch/suite"
cp -r tests/engine tests/values "$scratch/suite/tests"
mkdir "$scratch/suite/relations" "$scratch/suite/specs"

echo "== The core on Python 3.14"
if [ -z "${NEWEST_PYTHON:=$(command -v python3.14 || true)}" ] || ! "$NEWEST_PYTHON" -V; then
    micromamba create --quiet --yes --prefix "$scratch/python" --channel conda-forge python=3.14
    NEWEST_PYTHON=$scratch/python/bin/python
fi
install newest "$NEWEST_PYTHON" "$wheel" --group core-tests
core_tests newest --no-skips tests

echo "== The core with the lowest declared versions"
mapfile -t floors < <("$python" -c '
import tomllib
for line in tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"]:
    print(line.replace(">=", "=="))')
install lowest "$python" "$wheel" "${floors[@]}" --group core-tests
with_workers=(tests/engine/test_{execution,state}.py) # these run below
core_tests lowest --no-skips tests "${with_workers[@]/#/--ignore=}"

echo "== Workers with those versions, and without fork, process groups and alarms, as on Windows"
mkdir "$scratch/bare"
echo 'import os, signal; del os.fork, os.killpg, os.setsid, signal.SIGALRM' >"$scratch/bare/sitecustomize.py"
PYTHONPATH=$scratch/bare core_tests lowest -m "not unix" "${with_workers[@]}"
