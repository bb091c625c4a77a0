apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: agentguard
      app.kubernetes.io/instance: {{ .Release.Name }}
  # One pod at a time installs on a node. The kernel enforces between the two.
  updateStrategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentguard
        app.kubernetes.io/instance: {{ .Release.Name }}
      annotations:
        # A new policy rolls out node by node, and stops at the first that refuses it.
        agentguard/policy: {{ print .Values.policy .Values.signature | sha256sum }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      priorityClassName: {{ toJson .Values.priorityClassName }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      hostPID: true
      hostNetwork: true
      # The pod learns the cluster's DNS from its own resolv.conf.
      dnsPolicy: ClusterFirstWithHostNet
      containers:
        - name: agentguard
          image: {{ required "give the image: --set image=REGISTRY/agentguard:TAG" .Values.image | toJson }}
          command: [/opt/agentguard-node/bin/node, /opt/agentguard-node/dist/service/cluster/node/main.js]
          args: [{{ toJson .Values.mode }}]
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            - { name: READY_PORT, value: "{{ .Values.readyPort }}" }
          securityContext: { privileged: true }
          # No limit: on a node with no systemd, the daemon runs in this pod's cgroup.
          resources:
            requests: { cpu: 50m, memory: 64Mi }
          readinessProbe:
            tcpSocket: { host: 127.0.0.1, port: {{ .Values.readyPort }} }
            periodSeconds: 5
          volumeMounts:
            - { name: policy, mountPath: /policy, readOnly: true }
            - { name: run, mountPath: /run/agentguard }
      volumes:
        - { name: policy, configMap: { name: {{ .Release.Name }}-policy } }
        - { name: run, hostPath: { path: /run/agentguard, type: DirectoryOrCreate } }
