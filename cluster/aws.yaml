# A cluster on AWS that grows to 256 CPUs while there is work, and shrinks to its head when there is none. Run
#     pip install boto3 && ray up cluster/aws.yaml
# from the root of this checkout. It costs money until `ray down cluster/aws.yaml`.
cluster_name: mgp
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
      ImageId: &ubuntu resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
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

file_mounts:
  ~/mgp: .
rsync_exclude: [.git, .venv, build, "*.egg-info", "*.db", __pycache__, ".*_cache"]

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=300 update && sudo apt-get -o DPkg::Lock::Timeout=300 install -y python3-venv
  - bash ~/mgp/cluster/install.sh

head_setup_commands:
  - ~/mgp-venv/bin/pip install --quiet boto3
  # The first worker takes minutes to boot and install.
  - grep -q MGP_CAPACITY_TIMEOUT ~/.bashrc || sed -i '1i export MGP_CAPACITY_TIMEOUT=900' ~/.bashrc

head_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  - >-
    ulimit -n 65536; ~/mgp-venv/bin/ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/mgp-venv/bin/ray stop
  - ulimit -n 65536; ~/mgp-venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
