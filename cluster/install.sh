#!/usr/bin/env bash
# Run on each node by `ray up`: install mgp from ~/mgp, and compile the kernels before any actor needs them.
#     install.sh head [PACKAGE...]    also lists the versions that it got
#     install.sh worker               installs those versions, however much later it is launched
set -euo pipefail

versions=~/mgp/cluster/versions.txt  # Ray copies this folder from the head to each worker before it runs this script.
python=$(python3 -c 'import sys; print("Python %d.%d" % sys.version_info[:2])')
if [[ $1 == worker ]] && ! grep -qxF "# $python" $versions; then
    echo "This worker's python3 is $python, but the head's is $(sed -n '1s/# //p' $versions)." >&2
    exit 1
fi

python3 -m venv ~/mgp-venv
if [[ $1 == head ]]; then
    ~/mgp-venv/bin/pip install --quiet ~/mgp "${@:2}"
    { echo "# $python"; ~/mgp-venv/bin/pip freeze --exclude mgp-toolkit; } > $versions
else
    ~/mgp-venv/bin/pip install --quiet --requirement $versions ~/mgp
fi
# At the top, since most .bashrc files return early in a shell that is not interactive.
line='export PATH="$HOME/mgp-venv/bin:$PATH"'
touch ~/.bashrc
grep -qxF "$line" ~/.bashrc || printf '%s\n%s\n' "$line" "$(cat ~/.bashrc)" > ~/.bashrc
~/mgp-venv/bin/mgp compile
