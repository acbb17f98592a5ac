# ray up infra/ray/cluster.yaml
# ray exec infra/ray/cluster.yaml 'stormscale run /opt/stormscale/pipelines/nightly.toml --ray auto'
# ray dashboard infra/ray/cluster.yaml    (a tunnel: the dashboard stays on the head's loopback)
cluster_name: stormscale
max_workers: 12
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: ap-northeast-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: registry.example.com/stormscale:gpu
  container_name: stormscale
  # Kubernetes and Batch set this themselves, to the GPUs that were asked for.
  run_options: [--env NVIDIA_VISIBLE_DEVICES=all]

# Each node pulls the image. If the registry is private, log in to it here.
initialization_commands: []

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 }
    node_config:
      InstanceType: m7i.xlarge
      # Ray's default machine image has a driver that is too old for CUDA 13. Whoever starts a node, the head
      # too, needs ssm:GetParameters to look this one up.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      # Its role must start workers and pass them theirs. Name both roles in infra/batch/bucket-policy.json.
      IamInstanceProfile: { Name: stormscale-head }
      BlockDeviceMappings: &disk
        - { DeviceName: /dev/sda1, Ebs: { VolumeSize: 150, VolumeType: gp3 } }
  cpu:
    min_workers: 0
    max_workers: 8
    resources: { CPU: 8 }
    node_config:
      InstanceType: m7a.2xlarge
      ImageId: *image
      IamInstanceProfile: { Name: stormscale-worker }
      InstanceMarketOptions: { MarketType: spot }
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 4, GPU: 1 }
    node_config:
      InstanceType: g6.xlarge
      ImageId: *image
      IamInstanceProfile: { Name: stormscale-worker }
      BlockDeviceMappings: *disk

# The image has all that is needed.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# Ray's default command opens the dashboard on every interface.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --object-manager-port=8076
    --autoscaling-config=~/ray_bootstrap_config.yaml --dashboard-host=127.0.0.1
