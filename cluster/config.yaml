# A cluster of Linux machines that you reach by SSH. Fill in the four marked values, then run
#     ray up cluster/config.yaml
# from the root of this checkout. Each machine needs rsync, and Python 3.14 as python3, with venv.
# Ray listens on the machines' own addresses, so they belong on a private network.
cluster_name: mgp
auth_mode: token

provider:
  type: local
  head_ip: HEAD_ADDRESS  # Fill in
  worker_ips: [WORKER_ADDRESS]  # Fill in, with as many as you have

auth:
  ssh_user: SSH_USER  # Fill in
  ssh_private_key: SSH_KEY_PATH  # Fill in

# Only what the installation needs. An rsync_exclude would also drop files from `ray rsync-down`, in silence.
file_mounts:
  ~/mgp/pyproject.toml: pyproject.toml
  ~/mgp/README.md: README.md
  ~/mgp/mgp: mgp
  ~/mgp/baselines: baselines
  ~/mgp/cluster: cluster
  ~/mgp/operators: operators

head_setup_commands:
  - bash ~/mgp/cluster/install.sh head

worker_setup_commands:
  - bash ~/mgp/cluster/install.sh worker

head_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  # With Ray's newer autoscaler, machines listed by address never join.
  - >-
    RAY_enable_autoscaler_v2=0 ~/mgp-venv/bin/ray start --head --port=6379 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  - >-
    RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor
    ~/mgp-venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
