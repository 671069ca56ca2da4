#!/usr/bin/env bash
# Puts the programs that the Makefile needs under bin/, unless they are on PATH already.
# It changes nothing outside the checkout but the Go and conda download caches.
#
#   tools.sh go NAME        print the path of the Go tool pinned in hack/NAME
#   tools.sh helm           Helm alone
#   tools.sh postgres       the PostgreSQL server
#   tools.sh kubernetes     the control plane, kubectl, Helm and Kustomize
#   tools.sh node           what runs pods (Linux)
#   tools.sh argocd         Argo CD, and the Redis that it needs
#   tools.sh peers          what else tests talk to: an S3 server, PgBouncer and promtool
#   tools.sh legacy         what tests read from: MySQL, MariaDB and an OpenSSH server
#   tools.sh pgloader       the loader that the benchmark compares with
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/bin
PATH=$bin/conda/bin:$bin/debian/bin:$PATH

fail() {
  echo "tools.sh: $*" >&2
  exit 1
}

go_tool() {
  local name=$1 module=$root/hack/$1 package pinned candidate
  package=$(awk '$1 == "tool" {print $2}' "$module/go.mod")
  pinned=$(awk -v package="$package" 'index(package, $1 "/") == 1 {print $2}' "$module/go.mod")
  for candidate in "$bin/$name" "$(command -v "$name")"; do
    if [ -x "$candidate" ] && [ "$(go version -m "$candidate" | awk '$1 == "mod" {print $3}')" = "$pinned" ]; then
      echo "$candidate"
      return
    fi
  done
  echo "Building $name $pinned" >&2
  go -C "$module" build -o "$bin/$name" "$package"
  echo "$bin/$name"
}

# missing PROGRAM:PACKAGE[=VERSION]... prints the packages whose program is not on PATH, or is another version.
missing() {
  local pair program
  for pair; do
    program=${pair%%:*}
    if ! command -v "$program" >/dev/null || [[ $pair == *=* && $("$program" --version) != *[\ v]"${pair#*=}"[.\ ]* ]]; then
      echo "${pair#*:}"
    fi
  done | sort -u
}

from_conda() { conda_into conda "$@"; }

# conda_apart gives packages a prefix of their own, so that their libraries never decide the others' versions.
conda_apart() {
  local prefix=$1 pair program
  shift
  conda_into "$prefix" "$@"
  [ -d "$bin/conda/conda-meta" ] || fail "set up postgres first"
  for pair; do
    program=${pair%%:*}
    command -v "$program" >/dev/null || ln -sf "../../$prefix/bin/$program" "$bin/conda/bin/"
  done
}

conda_into() {
  local prefix=$1 packages conda verb=create
  shift
  packages=$(missing "$@")
  [ -n "$packages" ] || return 0
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "install micromamba or conda, or put these packages' programs on PATH: ${packages//$'\n'/ }"
  [ ! -d "$bin/$prefix/conda-meta" ] || verb=install
  echo "Installing into bin/$prefix: ${packages//$'\n'/ }" >&2
  # shellcheck disable=SC2086 # One word per package.
  "$conda" $verb --yes --quiet --prefix "$bin/$prefix" --override-channels --channel conda-forge $packages >&2
}

# from_debian unpacks packages that conda-forge lacks, with the libraries this machine lacks, and wraps each program.
from_debian() {
  local packages debian=$bin/debian archive pair program
  packages=$(missing "$@")
  [ -n "$packages" ] || return 0
  command -v apt-get >/dev/null || fail "install these with your package manager: ${packages//$'\n'/ }"
  echo "Unpacking into bin/debian: ${packages//$'\n'/ }" >&2
  mkdir -p "$debian"/{bin,root,apt/lists/partial,apt/archives/partial}
  cat >"$debian/apt/apt.conf" <<CONF
Dir::State::Lists "$debian/apt/lists";
Dir::Cache "$debian/apt";
Debug::NoLocking "true";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
CONF
  # One unreachable third-party source must not stop us: the download below says if a package is missing.
  apt-get -qq -c "$debian/apt/apt.conf" update >&2 || true
  # shellcheck disable=SC2086 # One word per package.
  apt-get -qq -c "$debian/apt/apt.conf" install --download-only --reinstall --no-install-recommends $packages >&2
  for archive in "$debian"/apt/archives/*.deb; do dpkg-deb --extract "$archive" "$debian/root"; done
  rm -r "$debian/apt"
  for pair; do
    program=${pair%%:*}
    command -v "$program" >/dev/null || wrap "$program" >"$debian/bin/$program"
  done
  chmod +x "$debian"/bin/*
}

wrap() {
  local path
  path=$(cd "$bin/debian/root" && find . -path "*bin/$1" | head -n 1)
  cat <<WRAPPER
#!/bin/sh
root=\$(dirname "\$(readlink -f "\$0")")/../root
export PATH="\$PATH:\$root/usr/bin:\$root/usr/sbin"
export LD_LIBRARY_PATH="\$root/usr/lib/$(uname -m)-linux-gnu:\$root/lib/$(uname -m)-linux-gnu"
exec "\$root/${path#./}" "\$@"
WRAPPER
}

[ $# -gt 0 ] || fail "name what to set up: go NAME, helm, postgres, kubernetes, node, argocd, peers, legacy or pgloader"
while [ $# -gt 0 ]; do
  case $1 in
  go)
    go_tool "$2"
    shift
    ;;
  helm) from_conda helm:kubernetes-helm ;;
  postgres) from_conda postgres:postgresql=18 ;;
  kubernetes)
    from_conda kube-apiserver:kubernetes-server=1.34 kubectl:kubernetes-client etcd:etcd \
      helm:kubernetes-helm kustomize:kustomize
    ;;
  node)
    from_conda kubelet:kubernetes-node=1.34 cnitool:cni-plugins
    from_debian containerd:containerd ctr:containerd ip:iproute2
    ;;
  argocd) from_conda argocd:argocd-cli redis-server:redis-server ;;
  peers)
    from_conda weed:seaweedfs
    from_debian pgbouncer:pgbouncer promtool:prometheus
    ;;
  legacy)
    conda_apart mysql mysqld:mysql-server sshd:openssh
    from_debian mariadbd:mariadb-server-core
    ;;
  pgloader) from_debian pgloader:pgloader mariadbd:mariadb-server-core ;;
  *) fail "unknown group $1" ;;
  esac
  hash -r # An older program further along PATH may have been remembered.
  shift
done
