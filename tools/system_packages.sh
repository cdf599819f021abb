#!/bin/sh
# Installs the system programs that tests use, where apt and root are at hand.
# Elsewhere those tests skip and name the package.
set -eu
packages="chromium chromium-headless-shell espeak-ng flite fonts-dejavu-core fonts-liberation
libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libjs-mathjax libxkbcommon0 xvfb"
command -v npm >/dev/null || packages="$packages npm"
command -v c++ >/dev/null || packages="$packages g++" # meshoptimizer is built from source

command -v apt-get >/dev/null || exit 0
missing=""
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q "ok installed" ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0
if [ "$(id -u)" != 0 ]; then
    echo "Not root, so tests that need these packages will skip:$missing"
    exit 0
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
