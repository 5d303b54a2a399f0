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

version=$(node -p "require(process.argv[1]).version" "$root/schema.json")
pulumi plugin install resource gce "$version" --file "$root/target/debug/pulumi-resource-gce"

cp -R "$root/examples/vm-and-tpu-ts" "$scratch/program"
cd "$scratch/program"
rm -rf node_modules
ln -s "$root/node_modules" node_modules
pulumi stack init demo
pulumi up --yes
pulumi stack output
pulumi destroy --yes --skip-preview
