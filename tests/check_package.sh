#!/usr/bin/env bash
# Builds the wheel from the sdist, and runs the main job from installs outside the checkout.
# The argument is a Python that has the `build` package.
set -euo pipefail
project=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" -m build --outdir "$work" . >"$work/log" 2>&1 || { cat "$work/log"; exit 1; }
wheel=$(ls "$work"/bbox_codec-*-cp310-abi3-*.whl)
"$1" -m zipfile -l "$wheel" >"$work/files"
grep -q 'bbox_codec/py.typed' "$work/files"
grep -q 'bbox_codec/_native/_core.pyi' "$work/files"
cd "$work"

python_of() {
    for python in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python; do
        "$python" -c '' 2>/dev/null && echo "$python" && return
    done
    micromamba create -qy -p "$work/python$1" -c conda-forge "python=$1" >&2
    echo "$work/python$1/bin/python"
}

check() {
    local version=$1 venv
    shift
    venv=$(mktemp -d -p "$work")
    "$(python_of "$version")" -m venv "$venv"
    "$venv/bin/pip" install -q "$@"
    "$venv/bin/bbox-codec" decode "$project/examples/street.bbox" --size 1280x720 --format csv >rows
    test "$(tail -n 1 rows)" = 0,1190.0,300.0,1280.0,470.0,0.41,2
    ! "$venv/bin/bbox-codec" show . -o sheet.png 2>error || exit
    grep -q "' extra" error
    echo "Python $version runs $*"
}

oldest=$(sed -n 's/^dependencies = //p' "$project/pyproject.toml" | tr -d '[]",' | sed 's/>=/==/g')
check 3.10 "$wheel" $oldest
check 3.13 "$wheel"
check 3.10 "git+file://$project"
check 3.13 "git+file://$project"
