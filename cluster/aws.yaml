# A cluster on AWS that grows to 256 CPUs while there is work, and shrinks to its head when there is none.
# Fill in the marked value, then run
#     pip install boto3 && ray up cluster/aws.yaml
# from the root of this checkout. It costs money until `ray down cluster/aws.yaml`.
cluster_name: mgp
auth_mode: token
max_workers: 8
upscaling_speed: 8
idle_timeout_minutes: 3

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false  # `ray down` terminates the machines, and leaves no disks to pay for.
  # Ray's own security group admits SSH from outside, and all else only from the cluster's nodes. Add no rule for a
  # Ray port: `ray exec` and `ray dashboard` go through SSH.

auth:
  ssh_user: ubuntu

available_node_types:
  head:
    resources: {CPU: 0}  # It holds the study file and feeds the workers.
    node_config:
      InstanceType: c7a.xlarge
      # An id, and not `resolve:ssm:...`: the head launches the workers, and Ray gives it no right to read SSM.
      ImageId: &ubuntu UBUNTU_IMAGE_ID  # Fill in, as docs/clusters.md shows
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 50}}]
  worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 32}
    node_config:
      InstanceType: c7a.8xlarge  # One kind of processor, so that results repeat bit for bit
      ImageId: *ubuntu
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}  # The work of a lost node is simply done again.
head_node_type: head

# Only what the installation needs. An rsync_exclude would also drop files from `ray rsync-down`, in silence.
file_mounts:
  ~/mgp/pyproject.toml: pyproject.toml
  ~/mgp/README.md: README.md
  ~/mgp/mgp: mgp
  ~/mgp/baselines: baselines
  ~/mgp/cluster: cluster
  ~/mgp/operators: operators

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=300 update && sudo apt-get -o DPkg::Lock::Timeout=300 install -y python3-venv

head_setup_commands:
  - bash ~/mgp/cluster/install.sh head boto3
  # The first worker takes minutes to boot and install.
  - grep -q MGP_CAPACITY_TIMEOUT ~/.bashrc || sed -i '1i export MGP_CAPACITY_TIMEOUT=900' ~/.bashrc

worker_setup_commands:
  - bash ~/mgp/cluster/install.sh worker

head_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  - >-
    ulimit -n 65536; ~/mgp-venv/bin/ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  - >-
    ulimit -n 65536; RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor
    ~/mgp-venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
