#!/usr/bin/env bash
# Gives the manifests and tools/kubernetes/fleet to a real API server on loopback, which refuses
# what Kubernetes' schemas do not allow. There is no kubelet, so the test runs each pod's command.
# It needs assay, etcd, kube-apiserver, kubectl and jq on PATH.
set -euo pipefail
manifests=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../tools/kubernetes")
# shellcheck source=tests/common/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common/shell.sh"

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }
store=http://127.0.0.1:$(free_port) port=$(free_port)
etcd --data-dir=etcd --unsafe-no-fsync "--listen-client-urls=$store" "--advertise-client-urls=$store" \
  "--listen-peer-urls=http://127.0.0.1:$(free_port)" &>etcd.log &
servers=($!)
openssl genrsa -out accounts.key 2048 2>/dev/null
echo "$SRANDOM$SRANDOM,test,test,system:masters" >tokens.csv
kube-apiserver "--etcd-servers=$store" --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
  "--secure-port=$port" --endpoint-reconciler-type=none --cert-dir=certificates --token-auth-file=tokens.csv \
  --service-account-issuer=test --service-account-{,signing-}key-file=accounts.key &>server.log &
servers+=($!)
trap 'kill -KILL "${servers[@]}"; wait 2>/dev/null; rm -rf "$scratch"' EXIT

export KUBECONFIG=$scratch/config KUBECACHEDIR=$scratch/cache
{
  kubectl config set-cluster test "--server=https://127.0.0.1:$port" --certificate-authority=certificates/apiserver.crt
  kubectl config set-credentials test "--token=$(cut -d, -f1 tokens.csv)"
  kubectl config set-context test --cluster=test --user=test
  kubectl config use-context test
} >/dev/null
until kubectl get namespace default &>/dev/null; do
  ((SECONDS < 180)) || fail "the API server did not start: $(tail -n 5 server.log)"
  sleep 1
done

# The manifests are valid and need no privileges, and the server would say so if they were not.
expect_exit 0 kubectl label namespace default pod-security.kubernetes.io/warn=baseline
for manifest in "$manifests"/*.yaml; do
  expect_exit 0 kubectl create --validate=strict --warnings-as-errors -f "$manifest"
  sed 's/imagePullPolicy/imagePullPolice/' "$manifest" >misspelt.yaml
  expect_exit 1 kubectl create --validate=strict --dry-run=server -f misspelt.yaml
  expect_text output 'unknown field'
done

# pod_command OBJECT NODE [FLAG...] prints the object's command as a shell line, with these flags for its own.
pod_command() {
  kubectl get "$1" -o json | jq -r --arg node "$2" --arg tmp "$scratch/pod-$2/" '.spec.template.spec.containers[0] |
    ["env", (.env[] | select(.valueFrom.fieldRef.fieldPath == "spec.nodeName") | "\(.name)=\($node)")] +
    (.command | map(gsub("/tmp/"; $tmp))) + if $ARGS.positional == [] then .args else $ARGS.positional end |
    @sh' --args -- "${@:3}"
  mkdir -p "$scratch/pod-$2"
}

# Here no GPU can be read, so the health pod must name its node and turn unready.
line=$(pod_command daemonset/assay-health watched.example)
touch pod-watched.example/passed
expect_exit 0 bash -c "${line/sleep 300/break}"
expect_text pod-watched.example/health.json '"host": ?"watched.example"'
[[ ! -e pod-watched.example/passed ]] || fail "the pod stays ready: $(<output)"

# Stands in for the Job controller and the kubelets. It passes all else to the real kubectl.
kubectl() {
  local job node now flags=(--benchmark_filter=stream/copy/host/f32 --sizes=64K --benchmark_min_time=3x)
  if [[ $1 == wait ]]; then
    now=$(date -u +%FT%TZ)
    for job in "${@:4}"; do
      command kubectl patch "$job" --subresource=status --type=merge --patch \
        "status: {startTime: '$now', conditions: [{type: FailureTarget, status: 'True'}]}" >/dev/null
    done
  elif [[ $1 == logs ]]; then
    node=$(command kubectl get "$2" -o 'jsonpath={.spec.template.spec.nodeName}')
    [[ $node != busy && $node != driverless ]] || return 1
    echo 'Defaulted container "assay" out of: assay, sidecar' >&2
    [[ $node != bad ]] || flags+=(--inject=wrong:0)
    bash -c "$(pod_command "$2" "$node" "${flags[@]}")" || true
    return
  fi
  command kubectl "$@"
}
export -f kubectl pod_command
export scratch

expect_exit 2 "$manifests/fleet" none
expect_text output 'no node has'
while read -r name pool capacity; do
  kubectl create -f - >/dev/null <<<"apiVersion: v1
kind: Node
metadata: {name: $name, labels: {pool: $pool}}
status: {capacity: {$capacity}}"
done <<END
ip-10-0-0-1.example good nvidia.com/gpu: 8
small good nvidia.com/gpu: 2
head good cpu: 4
busy busy nvidia.com/gpu: 8
bad bad nvidia.com/gpu: 8
END

expect_exit 0 "$manifests/fleet" good -l pool=good
[[ $(echo good/*.json) == 'good/ip-10-0-0-1.example.json good/small.json' ]] || fail "$(ls good)"
expect_text good/ip-10-0-0-1.example.json '"host": ?"ip-10-0-0-1.example"'
kubectl get jobs -o 'jsonpath={range ..template.spec}{.nodeName} {..limits.*} {.nodeSelector}{"\n"}{end}' >started
expect_text started '^ip-10-0-0-1.example 8 $'
expect_text started '^small 2 $'
expect_exit 2 "$manifests/fleet" good

# A node whose driver never started offers no GPU, and must not be left out of a pass.
kubectl create -f - >/dev/null <<<"apiVersion: v1
kind: Node
metadata: {name: driverless, labels: {pool: good, nvidia.com/gpu.present: 'true'}}"
expect_exit 3 "$manifests/fleet" driverless -l pool=good
expect_text output 'driverless.*no result'
kubectl delete node driverless >/dev/null

expect_exit 3 "$manifests/fleet" partial -l pool!=bad
expect_text output 'busy.*no result'
expect_exit 3 "$manifests/fleet" empty -l pool=busy
expect_exit 1 "$manifests/fleet" all
expect_exit 1 assay check all --expect=all/expect --format=hostlist
expect_text output '^bad$'
