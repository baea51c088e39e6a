# A CPU head, and GPU workers that scale from zero, on AWS. docs/cluster.md says what to fill in.
# `ray up cluster.yaml`, from a folder that has Shiyun's wheel in dist/.
cluster_name: shiyun
max_workers: 4
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
  use_internal_ips: true # no node has a public address: come in by a VPN or a bastion
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 4 }
    node_config:
      InstanceType: m6i.2xlarge
      <<: &every_node
        ImageId: ami-CHANGE-ME # Ubuntu with NVIDIA's driver and Python 3.14
        IamInstanceProfile: { Name: CHANGE-ME } # a role that may use the bucket and start nodes
        NetworkInterfaces:
          - DeviceIndex: 0
            AssociatePublicIpAddress: false
            SubnetId: subnet-CHANGE-ME
            # It admits its own members, and SSH from you. Ray's own would open SSH to the world.
            Groups: [sg-CHANGE-ME]
        BlockDeviceMappings:
          - { DeviceName: /dev/sda1, Ebs: { VolumeSize: 200 } }
  gpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 8, GPU: 1 }
    node_config:
      InstanceType: g5.2xlarge
      <<: *every_node

file_mounts:
  ~/dist: ./dist
  ~/.ray/auth_token: ~/.ray/auth_token # made by `ray get-auth-token --generate`

setup_commands:
  - python3.14 -m venv ~/venv && ~/venv/bin/pip install --quiet ~/dist/shiyun-*.whl boto3
  - |
    cat > ~/shiyun.env <<'END'
    export PATH=~/venv/bin:$PATH
    export SHIYUN_STORAGE=s3://CHANGE-ME/shiyun
    export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
    export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
    export MLFLOW_TRACKING_URI=http://${RAY_HEAD_IP:-$(hostname -I | cut -d' ' -f1)}:5000
    END
    grep -q shiyun.env ~/.bashrc || echo '. ~/shiyun.env' >> ~/.bashrc
head_setup_commands: []

head_start_ray_commands:
  - >-
    . ~/shiyun.env; curl -fs $MLFLOW_TRACKING_URI/health || (setsid mlflow server --workers 2
    --host 0.0.0.0 --port 5000 --backend-store-uri sqlite:///$HOME/mlflow.db
    --artifacts-destination $SHIYUN_STORAGE/artifacts > ~/mlflow.log 2>&1 &)
  - >-
    . ~/shiyun.env; ray health-check || ray start --head --port 6379 --dashboard-host 127.0.0.1
    --autoscaling-config ~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - . ~/shiyun.env; ray start --address $RAY_HEAD_IP:6379
