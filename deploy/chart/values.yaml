# Required: the image that you built from deploy/Containerfile, and the name that people open.
image: ""
host: ""

# The rest of foreshow.toml. The chart sets `public_url`, `listen`, `tls_by_proxy`, `database` and `policy`.
config: ""
# The text of policy.toml. Without it, the policy is a file in the home folder, which the page can change.
policy: ""
# A Secret whose keys become variables, for `{ env = "NAME" }` in the config.
envSecret: ""

# More than one replica needs both of these Secrets, and `policy`. Without a database, Foreshow uses SQLite.
replicas: 1
databaseSecret: ""  # its key `url` holds the PostgreSQL URL
signingKeySecret: ""  # its key `signing-key.pem` holds the key

# An existing claim, which every replica mounts at /shared. A Terraform account needs it, for its `dir` and its `work`.
# With more than one replica, it must be ReadWriteMany.
sharedClaim: ""

ingress:
  className: ""
  tlsSecret: ""  # required
  annotations: {}
  # Only pods in this namespace can reach the daemon, since its own port has no TLS.
  namespace: ingress-nginx

# Each replica's home folder. Kubernetes lets no upgrade change these two, and `helm uninstall` keeps the claims.
storage:
  size: 10Gi
  className: ""

serviceAccountName: ""
resources:
  requests: { cpu: 250m, memory: 1Gi }
