{{/* A labelled pod's first init container runs this, and ends once the kernel has tagged it. */}}
{{- define "agentguard.gateCommand" -}}
["/opt/agentguard-node/bin/node", "/opt/agentguard-node/dist/service/cluster/gate/main.js"]
{{- end }}

{{- define "agentguard.newLabelledPods" -}}
objectSelector:
  matchExpressions:
    - { key: agentguard/tag, operator: Exists }
resourceRules:
  - { apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE] }
{{- end }}
