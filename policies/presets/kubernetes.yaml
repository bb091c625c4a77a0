upstreams: [{ header: "authorization: Bearer {}" }]
# kubectl keeps no cache, since the user's own kubectl would believe it.
env: { KUBECONFIG: "{files}/config", KUBERNETES_HANDLE: "{key}", KUBECACHEDIR: /dev/null }
files:
  # The file is the same for every agent, so it takes the handle from the environment.
  config: |
    apiVersion: v1
    kind: Config
    current-context: agentguard
    contexts: [{ name: agentguard, context: { cluster: agentguard, user: agentguard } }]
    clusters: [{ name: agentguard, cluster: { server: "{url}" } }]
    users:
      - name: agentguard
        user:
          exec:
            apiVersion: client.authentication.k8s.io/v1beta1
            command: /bin/sh
            args:
              - -c
              - >-
                printf '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential",
                "status": {"token": "%s"}}' "$KUBERNETES_HANDLE"
read:
  [
    GET /*,
    POST /apis/authorization.k8s.io/v1/selfsubject*,
    POST /apis/authentication.k8s.io/v1/selfsubjectreviews,
  ]
write: ["* /api/*", "* /apis/*"]
# These give other secrets, or reach a pod or a node with any request.
except:
  - "* /api/*/secrets"
  - "* /api/*/secrets/*"
  - "* /api/*/serviceaccounts/*/token"
  - "* /api/*/proxy"
  - "* /api/*/proxy/*"
