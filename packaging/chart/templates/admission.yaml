{{- if ne .Values.mode "off" }}
# A node hears of a pod's label only as the kubelet starts the pod. So a labelled pod must wait for its tag.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}-gate
spec:
  matchConstraints: {{- include "agentguard.newLabelledPods" . | nindent 4 }}
  validations:
    # A sidecar, which has a restartPolicy, is not waited for.
    - expression: >-
        has(object.spec.initContainers) &&
        object.spec.initContainers[0].?command.orValue([]) == {{ include "agentguard.gateCommand" . }} &&
        !has(object.spec.initContainers[0].restartPolicy)
      message: >-
        a pod with the label agentguard/tag needs this as its first init container:
        {"name": "agentguard", "image": {{ toJson .Values.image }}, "command": {{ include "agentguard.gateCommand" . }}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Release.Name }}-gate
spec:
  policyName: {{ .Release.Name }}-gate
  validationActions: [Deny]

{{- $version := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
{{- $version = . }}
{{- end }}
{{- end }}
{{- if $version }}
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}-gate
spec:
  matchConstraints: {{- include "agentguard.newLabelledPods" . | nindent 4 }}
  matchConditions:
    - name: has-no-gate
      expression: "!object.spec.?initContainers.orValue([]).exists(each, each.name == 'agentguard')"
  reinvocationPolicy: IfNeeded
  mutations:
    # The gate fits the "restricted" Pod Security Standard.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          (has(object.spec.initContainers) ? [] : [JSONPatch{op: "add", path: "/spec/initContainers", value: []}]) +
          [JSONPatch{op: "add", path: "/spec/initContainers/0", value: Object.spec.initContainers{
            name: "agentguard",
            image: {{ toJson .Values.image }},
            command: {{ include "agentguard.gateCommand" . }},
            securityContext: Object.spec.initContainers.securityContext{
              runAsNonRoot: true,
              runAsUser: 65534,
              allowPrivilegeEscalation: false,
              capabilities: Object.spec.initContainers.securityContext.capabilities{drop: ["ALL"]},
              seccompProfile: Object.spec.initContainers.securityContext.seccompProfile{type: "RuntimeDefault"}
            }
          }}]
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ .Release.Name }}-gate
spec:
  policyName: {{ .Release.Name }}-gate
{{- end }}
{{- end }}
