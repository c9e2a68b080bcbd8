#!/usr/bin/env bash
# Follow the SSH part of docs/clusters.md word for word, on a head and a worker, and check what comes back.
#
# Run it as root on Linux, from the root of the checkout, with mgp installed and with sshd, rsync, tmux and iproute2.
# Everything happens in namespaces of its own that have no route out, and each node has its own processes, home and
# /tmp, so `ray stop` can reach nothing else. The nodes install from wheels that are downloaded first.
# WORKER_PYTHON may name another patch release of Python for the worker.
set -euo pipefail

if [[ ${1:-} != inside ]]; then
    # /var/tmp, because each node hides /tmp behind its own.
    scratch=$(mktemp -d /var/tmp/mgp-rehearsal.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    mkdir "$scratch/checkout"
    git ls-files -z | xargs -0 cp --parents --no-dereference --target-directory "$scratch/checkout"
    cd "$scratch/checkout"
    python3 -m pip download --quiet --dest "$scratch/wheels" . setuptools
    # The head is held to an old release of one package, as if a new one had come out before the worker was launched.
    echo 'tqdm==4.70.1' > "$scratch/head.constraints" && touch "$scratch/worker.constraints"
    python3 -m pip download --quiet --dest "$scratch/wheels" --requirement "$scratch/head.constraints"
    unshare --net --pid --mount --fork --kill-child --mount-proc bash cluster/rehearse.sh inside "$scratch"
    exit
fi

scratch=$2
head=10.77.0.2 worker=10.77.0.3
python=$(python3 -c 'import sys; print(sys._base_executable)')
ssh-keygen -q -t ed25519 -N '' -f "$scratch/key"
ssh-keygen -q -t ed25519 -N '' -f "$scratch/host_key"
mount -t tmpfs none /run && mkdir /run/sshd
ip link set lo up
ip link add hub type bridge && ip address add 10.77.0.1/24 dev hub && ip link set hub up

start_node() {
    local name=$1 address=$2 home=$scratch/$1
    mkdir -p "$home/tmp" "$home/bin" && ln -s "$3" "$home/bin/python3"
    echo '{}' > "$home/ray_bootstrap_config.yaml"  # With this file, Ray does not ask which cloud it is on.
    sed -E "s|^(root:([^:]*:){4})[^:]*|\1$home|" /etc/passwd > "$home.passwd"
    ip netns add "$name"
    ip link add "$name" type veth peer name eth0 netns "$name"
    ip link set "$name" master hub up
    ip -n "$name" address add "$address/24" dev eth0
    ip -n "$name" link set eth0 up
    ip -n "$name" link set lo up
    ip netns exec "$name" unshare --pid --mount --uts --fork --kill-child --mount-proc bash -c "
        hostname $name && echo -e '127.0.0.1 localhost\n$address $name' > $home.hosts
        mount --bind $home.hosts /etc/hosts && mount --bind $home.passwd /etc/passwd
        mount --bind $home/tmp /tmp && mount -t tmpfs none /dev/shm
        echo 'export PATH=$home/bin:\$PATH PIP_NO_INDEX=1 PIP_FIND_LINKS=$scratch/wheels' > $home/.bashrc
        echo 'export PIP_CONSTRAINT=$home.constraints' >> $home/.bashrc
        echo '. ~/.bashrc' > $home/.profile
        /usr/sbin/sshd -D -f /dev/null -h $scratch/host_key -o AuthorizedKeysFile=$scratch/key.pub -o StrictModes=no &
        wait" &
}
start_node head $head "$python"
start_node worker $worker "${WORKER_PYTHON:-$python}"

export HOME=$scratch/laptop TMPDIR=$scratch/laptop RAY_TMPDIR=$scratch/laptop RAY_USAGE_STATS_ENABLED=0 TERM=xterm
mkdir "$HOME"
sed -e "s|HEAD_ADDRESS|$head|" -e "s|WORKER_ADDRESS|$worker|" -e "s|SSH_USER|root|" -e "s|SSH_KEY_PATH|$scratch/key|" \
    --in-place cluster/config.yaml

cat > "$scratch/check.py" <<'EOF'
import socket
import time
from dataclasses import dataclass
from types import SimpleNamespace

from mgp import Study
from mgp.cluster import connect
from mgp.studies.paper import boolean_problems
from ray._private.authentication.authentication_utils import is_token_auth_enabled


@dataclass
class Whereabouts:
    def run(self, problem, seed):
        time.sleep(0.1)
        return SimpleNamespace(success=socket.gethostname() == "worker", nbrf=0, evaluations=0)


ray, deadline = connect(), time.monotonic() + 900
while sum(node["Alive"] for node in ray.nodes()) < 2:
    assert time.monotonic() < deadline, "The worker never joined"
    time.sleep(2)
on_worker = Study("where.db", {"where": Whereabouts()}, boolean_problems(1), 400).run(n_jobs=-1).success
print(f"{on_worker.sum()} of {len(on_worker)} runs were on the worker")
assert 0 < on_worker.sum() < len(on_worker)
assert ray.get(ray.remote(lambda: is_token_auth_enabled()).remote())
EOF

# What a person at the terminal would type: yes to each question, and Ctrl-B D once the study in tmux is done.
keys_for() {
    if [[ $1 == 'ray attach'* ]]; then
        until [[ -e $scratch/head/boolean.csv ]]; do sleep 1; done
        while sleep 5; do printf '\002d'; done
    else
        while sleep 2; do echo y; done
    fi
}

mapfile -t commands < <(awk '/^```sh/ {inside = 1; next} inside && /^```/ {exit} inside' docs/clusters.md)
for command in "${commands[@]}"; do
    echo "\$ $command"
    timeout 1200 script --quiet --return --command "$command" /dev/null < <(keys_for "$command")
    if [[ $command == *'ray status'* ]]; then  # Here the page waits for the workers.
        ray exec cluster/config.yaml "python $scratch/check.py"
    fi
done

versions_on() { "$scratch/$1/mgp-venv/bin/pip" freeze --exclude mgp-toolkit; }
diff <(versions_on head) <(versions_on worker)
echo "The worker has the head's versions."

# The fetched file must hold every run of the page's study, and a new file the same results.
study=$(printf '%s\n' "${commands[@]}" | grep -o "mgp study [^']*")
python3 -m $study --jobs 1 --csv fetched.csv | grep ', 0 of them new'
python3 -m $study --jobs 1 --csv laptop.csv --out laptop.db > /dev/null
cmp fetched.csv laptop.csv
echo "The cluster's results are the laptop's, bit for bit."
for _ in {1..90}; do  # A worker can outlive its head until it notices.
    pgrep --runstates R,S,D 'raylet|gcs_ser' > /dev/null || { echo "No Ray is left running."; exit; }
    sleep 1
done
echo "Ray is still running on a node." >&2
exit 1
