# Checks one node. The pod's log ends with the verdict, and its exit code is Assay's.
# Set the image, the node's name and its number of GPUs, then: kubectl create -f job.yaml
# The script `fleet` runs this Job on every GPU node, and needs only the image to be set.
apiVersion: batch/v1
kind: Job
metadata:
  name: assay
spec:
  backoffLimit: 0 # a second try could hide a fault that comes and goes
  activeDeadlineSeconds: 1800
  template:
    spec:
      restartPolicy: Never
      nodeSelector:
        kubernetes.io/hostname: gpu-node-1
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
        - {key: node.kubernetes.io/unschedulable, operator: Exists} # a cordoned node
      automountServiceAccountToken: false
      containers:
        - name: assay
          image: assay
          imagePullPolicy: IfNotPresent
          # The files end with the pod, so a failure puts all its evidence in the pod's log.
          command:
            - sh
            - -c
            - assay run --out=/tmp/assay "$@" || { code=$?; cat /tmp/assay/*.txt; assay check /tmp/assay; exit $code; }
            - assay
          args: [--gpus=all, "--require=cuda,nccl"]
          env:
            - name: ASSAY_NODE_NAME # so that the result names the node, not the pod
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            limits:
              nvidia.com/gpu: 8
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: shm, mountPath: /dev/shm} # MPI and NCCL need more than the usual 64 MB
      volumes:
        - name: shm
          emptyDir: {medium: Memory}
