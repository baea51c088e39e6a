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
        num_replicas: 1
        # None are reserved, so a sweep can use them all. Each one given is a thread more.
        ray_actor_options: { num_cpus: 0 }
