# Needs KubeRay 1.7 with the RayCronJob feature gate. Each night gets a cluster of its own, whose workers
# exist only while there is work. Runs may overlap, which the workspace allows.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stormscale
  annotations:
    # A role with infra/batch/bucket-policy.json.
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/stormscale
---
# The autoscaler runs beside the head, under the head's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stormscale-autoscaler
rules:
  - { apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch] }
  - { apiGroups: [ray.io], resources: [rayclusters], verbs: [get, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stormscale-autoscaler
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: stormscale-autoscaler }
subjects:
  - { kind: ServiceAccount, name: stormscale }
---
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: stormscale-nightly
spec:
  schedule: "0 18 * * *"
  timeZone: Etc/UTC
  jobTemplate:
    entrypoint: >-
      stormscale run /opt/stormscale/pipelines/nightly.toml --json
      --pushgateway http://prometheus-pushgateway.monitoring:9091
    shutdownAfterJobFinishes: true
    ttlSecondsAfterFinished: 600
    activeDeadlineSeconds: 43200
    # KubeRay cannot tell exit codes apart, and the next night resumes whatever failed.
    backoffLimit: 0
    rayClusterSpec:
      rayVersion: 2.61.0
      # KubeRay submits and watches the job through the dashboard, so that listens on the pod's address. It
      # has no route from outside Kubernetes, and it asks for the token.
      authOptions:
        mode: token
      enableInTreeAutoscaling: true
      autoscalerOptions:
        version: v2
        idleTimeoutSeconds: 120
      headGroupSpec:
        rayStartParams:
          num-cpus: "0"
        template:
          spec:
            serviceAccountName: stormscale
            securityContext: &not-root
              runAsNonRoot: true
              runAsUser: 1000
            containers:
              - name: head
                image: registry.example.com/stormscale:cpu
                resources:
                  requests: { cpu: "2", memory: 8Gi }
                  limits: { cpu: "2", memory: 8Gi }
      workerGroupSpecs:
        - groupName: cpu
          replicas: 0
          minReplicas: 0
          maxReplicas: 8
          template:
            spec:
              serviceAccountName: stormscale
              securityContext: *not-root
              containers:
                - name: worker
                  image: registry.example.com/stormscale:cpu
                  resources:
                    requests: { cpu: "8", memory: 24Gi }
                    limits: { cpu: "8", memory: 24Gi }
        - groupName: gpu
          replicas: 0
          minReplicas: 0
          maxReplicas: 4
          template:
            spec:
              serviceAccountName: stormscale
              securityContext: *not-root
              tolerations:
                - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
              containers:
                - name: worker
                  image: registry.example.com/stormscale:gpu
                  resources:
                    requests: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
                    limits: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
