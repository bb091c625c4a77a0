{{- if not (has .Values.mode (list "enforce" "audit" "off")) }}
{{- fail "mode must be enforce, audit or \"off\"; in a values file, off needs its quotes" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-policy
data:
  {{- if ne .Values.mode "off" }}
  policy.yaml: {{ required "give a policy: --set-file policy=policy.yaml" .Values.policy | toJson }}
  {{- end }}
  {{- with .Values.signature }}
  policy.yaml.sig: {{ toJson . }}
  {{- end }}
