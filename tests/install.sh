#!/usr/bin/env bash
# Installs yarnsim from this repository's git URL and from its packaged crates, and uses each outside the checkout.
# Arguments go to `cargo install`.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
cluster=
trap 'if [ -n "$cluster" ]; then kill "$cluster"; fi; rm -rf "$scratch"' EXIT
# Cargo takes what it once built from a git checkout for up to date, whatever the revision, so start afresh.
export CARGO_TARGET_DIR=$scratch/target

use_it() {
  local yarnsim=$1/bin/yarnsim address=
  cd "$1"
  "$yarnsim" run | grep 'jobs succeeded'
  "$yarnsim" cluster --listen 127.0.0.1:0 --web 127.0.0.1:0 --speed 20 >cluster.log 2>&1 &
  cluster=$!
  for _ in $(seq 100); do
    address=$(grep -om1 '127\.0\.0\.1:[0-9]*' cluster.log | head -1) && break
    sleep 0.1
  done
  "$yarnsim" submit --rm "$address" --maps 2 --map-time 3s 2>&1 | grep 'completed successfully'
  kill -INT "$cluster"
  wait "$cluster"
  cluster=
}

cd "$scratch"
cargo install --quiet --locked --git "file://$repo" --rev "$(git -C "$repo" rev-parse HEAD)" --root "$scratch/git" "$@" yarnsim
use_it "$scratch/git"

cd "$repo"
cargo package --quiet --workspace --exclude yarnsim-conformance --no-verify
mkdir "$scratch/crates"
patches=()
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
  tar -xzf "$crate" -C "$scratch/crates"
  folder=$(basename "$crate" .crate)
  [ "${folder%-*}" = yarnsim ] || patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/crates/$folder'")
done
cd "$scratch"
cargo install --quiet --path "$scratch"/crates/yarnsim-[0-9]* --root "$scratch/packaged" "${patches[@]}" "$@"
use_it "$scratch/packaged"
