#!/usr/bin/env bash
# Runs an example against the emulator, with a throwaway Pulumi home and state. `make demo` calls it.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
mkfifo "$scratch/address"
"$root/target/debug/gce-emulator" --listen 127.0.0.1:0 --operation-time 2s >"$scratch/address" &
emulator=$!
trap 'kill "$emulator"; rm -rf "$scratch"' EXIT
exec 3<"$scratch/address"
read -r address <&3

export GCE_EMULATOR_HOST=${address#http://}
export PULUMI_HOME=$scratch/home
export PULUMI_BACKEND_URL=file://$scratch
export PULUMI_CONFIG_PASSPHRASE=demo
export PULUMI_SKIP_UPDATE_CHECK=true
export PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true
# A custom endpoint would win over the emulator.
unset "${!GOOGLE_@}"
export GOOGLE_PROJECT=demo-project

provider=$root/target/debug/pulumi-resource-gce
version=$("$provider" --version)
pulumi plugin install resource gce "${version##* }" --file "$provider"

# YAML needs no SDK.
cp -R "$root/examples/vm-and-tpu-yaml" "$scratch/program"
cd "$scratch/program"
pulumi stack init demo
pulumi up --yes
pulumi stack output
pulumi destroy --yes --skip-preview
