#!/usr/bin/env bash
# Run on each node by `ray up`: install the checkout in ~/mgp, and compile the kernels before any actor needs them.
set -euo pipefail

python3 -m venv ~/mgp-venv
~/mgp-venv/bin/pip install --quiet ~/mgp
# At the top, since most .bashrc files return early in a shell that is not interactive.
line='export PATH="$HOME/mgp-venv/bin:$PATH"'
touch ~/.bashrc
grep -qxF "$line" ~/.bashrc || printf '%s\n%s\n' "$line" "$(cat ~/.bashrc)" > ~/.bashrc
~/mgp-venv/bin/mgp compile
