# Where you pushed the archive that "npm run image" builds.
image: ""
imagePullSecrets: []

# The policy's text: --set-file policy=policy.yaml
policy: ""
# For nodes that take only signed policies: --set-file signature=policy.yaml.sig
signature: ""

# enforce, audit (a dry run), or off (removes every policy from the nodes).
mode: enforce

# On each node's loopback, for the readiness probe.
readyPort: 9732

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
