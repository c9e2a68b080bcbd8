# A cluster of Linux machines that you reach by SSH. Fill in the four marked values, then run
#     ray up cluster/config.yaml
# from the root of this checkout. Each machine needs rsync, and the Python version that you run, with venv.
# Ray listens on the machines' own addresses, so they belong on a private network.
cluster_name: mgp

provider:
  type: local
  head_ip: HEAD_ADDRESS  # Fill in
  worker_ips: [WORKER_ADDRESS]  # Fill in, with as many as you have

auth:
  ssh_user: SSH_USER  # Fill in
  ssh_private_key: SSH_KEY_PATH  # Fill in

file_mounts:
  ~/mgp: .
rsync_exclude: [.git, .venv, build, "*.egg-info", "*.db", __pycache__, ".*_cache"]

setup_commands:
  - bash ~/mgp/cluster/install.sh

head_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  # With Ray's newer autoscaler, machines listed by address never join.
  - >-
    RAY_enable_autoscaler_v2=0 ~/mgp-venv/bin/ray start --head --port=6379 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  - ~/mgp-venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
