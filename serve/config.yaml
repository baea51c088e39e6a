# For `serve run serve/config.yaml` or `serve deploy serve/config.yaml`, from the project's root.
http_options:
  host: 127.0.0.1 # Serve's default for a config file is every interface
  port: 8000

logging_config:
  enable_access_log: false # raters' links would be in it

applications:
  - name: shiyun
    route_prefix: /
    import_path: serve.app:build
    args:
      quatrain: quatrain@champion
      style: style@champion
    deployments:
      - name: Poet
        autoscaling_config: { min_replicas: 1, max_replicas: 2, target_ongoing_requests: 32 }
        max_queued_requests: 256 # beyond these, the answer is 503
        # None are reserved, so a sweep can use them all. Each one given is a thread more.
        ray_actor_options: { num_cpus: 0 }
