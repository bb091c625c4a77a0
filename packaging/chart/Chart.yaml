apiVersion: v2
name: agentguard
description: Holds the pods that have an agentguard/tag label to a policy, enforced by each node's kernel
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from this release.
kubeVersion: ">=1.30.0-0"
