#!/usr/bin/env bash
# Measures what only a real cluster shows. `make bench-cluster` runs it inside one, through with-postgres.
#
#   - the time from `kubectl apply` to Ready for 100 rows, beside a bare Job;
#   - a worker's peak memory under its real limit, beside its request.
#
# Given the arguments of hack/bench, it runs those workloads instead, from the command line and through the operator.
set -euo pipefail
cd "$(dirname "$0")/.."
landing=$CLUSTER_DIR/landing

sql() { psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 "$@"; }

prepare() {
  hack/demo.sh prepare >/dev/null
  mkdir --mode 755 "$landing"
  kubectl apply --filename - >/dev/null <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: landing}
spec: {capacity: {storage: 10Gi}, accessModes: [ReadWriteMany], hostPath: {path: "$landing"}, claimRef: {namespace: default, name: landing}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: landing}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 10Gi}}}
YAML
  sql --command "create table item as select n as id, 'SKU' || n as sku from generate_series(1, 200000) n; alter table item add primary key (sku); analyze item"
}

# shape NAME ROWS COLUMNS makes an empty table, and a file for it in scattered order, with a lookup into 200,000 items.
shape() {
  local rows="select n::int8 * 7919 % $2 as id, 'SKU' || n % 200000 + 1 as sku, $3 from generate_series(1, $2) n"
  sql --command "create table $1 as $rows limit 0; alter table $1 drop sku, add item_id int, add primary key (id)" \
    --command "\\copy ($rows) to '$landing/$1.csv' (format csv, header)"
  chmod 644 "$landing/$1.csv"
}

# load NAME SHAPE SETTINGS applies a batch and waits for it.
load() {
  kubectl apply --filename - >/dev/null <<YAML
apiVersion: longshore.dev/v1alpha1
kind: ImportBatch
metadata: {name: $1}
spec: {
  database: {secretName: erp}, source: {volume: {claimName: landing}, path: $2.csv}, target: {table: $2}, $3
  columns: [{name: item_id, lookup: {table: item, match: {sku: sku}, select: id}}]}
YAML
  kubectl wait --for condition=Ready --timeout 5m "importbatch/$1" >/dev/null
}

bare_job() {
  kubectl apply --filename - >/dev/null <<YAML
apiVersion: batch/v1
kind: Job
metadata: {name: $1}
spec:
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: bare, image: "longshore:dev", args: [--help], securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
YAML
  kubectl wait --for condition=Complete --timeout 5m "job/$1" >/dev/null
}

seconds() {
  local TIMEFORMAT=%2R
  { time "$@" 2>&3; } 3>&2 2>&1
}

median() { printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"; }

latency() {
  local run ours=() bare=()
  for run in 1 2 3 4 5; do
    sql --command "truncate small"
    ours+=("$(seconds load "small-$run" small "")")
    bare+=("$(seconds bare_job "bare-$run")")
  done
  echo "100 rows, median of 5: $(median "${ours[@]}") s from apply to Ready; a bare Job takes $(median "${bare[@]}") s"
}

# peak prints the most resident memory, in MiB, that a worker has while the given process runs.
peak() {
  local most=0 worker key size
  while kill -0 "$1" 2>/dev/null; do
    for worker in $(pgrep --full '^/longshore worker'); do
      while read -r key size _; do
        [[ $key != VmHWM: ]] || most=$((size > most ? size : most))
      done 2>/dev/null <"/proc/$worker/status" || true
    done
    sleep 0.2
  done
  echo $((most / 1024))
}

size() {
  local name=$1-$2-$3 began=$SECONDS most sized
  sql --command "truncate $1"
  load "$name" "$1" "threads: $2, chunkSize: $3," &
  most=$(peak $!)
  wait $!
  # More than one line here means that a worker ran out of memory.
  sized=$(kubectl get jobs --no-headers --output 'custom-columns=:.metadata.ownerReferences[0].name,:..requests.memory,:..limits.memory' |
    awk -v name="$name" '$1 == name {printf "%9s %9s", $2, $3}')
  printf '%-10s %7s %9s %s %7sMi %6s s\n' "$1" "$2" "$3" "$sized" "$most" $((SECONDS - began))
}

prepare
if [ $# -gt 0 ]; then
  # An export's pod writes there.
  chmod 777 "$landing"
  bin/bench -node "$NODE_IP" -keep "$landing" "$@"
  exit
fi
values="n * 0.01 as price, date '2020-01-01' + n % 999 as day, md5(n::text) as name"
shape small 100 "$values"
shape narrow 2000000 "$values"
shape tenfold 20000000 "$values"
shape wide 200000 "$(printf 'n * 0.01 as c%d, ' {1..100}) 0 as last"
shape long 20000 "repeat(md5(n::text), 600) as notes"
latency
printf '\n%-10s %7s %9s %9s %9s %9s %8s\n' FILE THREADS CHUNKSIZE REQUEST LIMIT PEAK TIME
size narrow 1 1000
size narrow 4 10000
size narrow 4 100000
size narrow 16 10000
size tenfold 4 10000
size wide 1 1000
size wide 4 10000
size wide 8 100000
size long 1 1000
size long 4 10000
