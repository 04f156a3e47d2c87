# Reads the health of every GPU node every five minutes. It takes no GPU, so it runs beside jobs.
# A node's pod is ready while its latest reading passed, and the pod's log has the verdicts.
# Set the image, then: kubectl apply -f health.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: assay-health
spec:
  selector:
    matchLabels: {app: assay-health}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%} # or a bad node would hold up an update
  template:
    metadata:
      labels: {app: assay-health}
    spec:
      # The GPU Operator makes this label and this class. The class shows GPUs to a pod that asks for none.
      nodeSelector:
        nvidia.com/gpu.present: "true"
      runtimeClassName: nvidia
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: assay
          image: assay
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -c
            - |
              while :; do
                if assay run --benchmark_out=/tmp/health.json "$@"; then touch /tmp/passed; else rm -f /tmp/passed; fi
                sleep 300
              done
            - assay
          args: [--preset=health, --require=cuda, --time_limit=120]
          env:
            - name: ASSAY_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
          # The age limit is for a reading that is stuck in the driver, and cannot be ended.
          readinessProbe:
            exec: {command: [sh, -c, "find /tmp/passed -mmin -10 | grep -q ."]}
            failureThreshold: 1
          resources:
            requests: {cpu: 10m, memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
