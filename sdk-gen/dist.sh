#!/usr/bin/env bash
# Packs what make has built. Usage: dist.sh binaries FROM TO, or dist.sh packages TO.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | tr -d '\r')

# Pulumi names platforms as Go does.
platform() {
    local host system machine
    host=$(rustc -vV | sed -n 's/^host: //p')
    case $host in *linux*) system=linux ;; *darwin*) system=darwin ;; *windows*) system=windows ;; esac
    case $host in x86_64*) machine=amd64 ;; aarch64*) machine=arm64 ;; esac
    echo "$system-$machine"
}

case $1 in
binaries)
    mkdir -p "$3"
    target=$(platform)
    for name in pulumi-resource-gce gce-emulator; do
        file=$name
        [[ $target != windows-* ]] || file=$name.exe
        tar -czf "$3/$name-v$version-$target.tar.gz" -C "$2" "$file" -C "$PWD" LICENSE
    done
    ;;
packages)
    mkdir -p "$2"
    npm pack --silent --pack-destination "$2" ./target/sdk/nodejs
    # Building a wheel leaves files behind, so it works on a copy.
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cp -R target/sdk/python "$scratch/python"
    .tools/python/bin/pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation -w "$2" "$scratch/python"
    tar -czf "$2/pulumi-gce-jsonnet-v$version.tar.gz" -C target/sdk/jsonnet gce
    tar -czf "$2/pulumi-gce-reference-v$version.tar.gz" -C target reference
    (cd "$2" && rm -f SHA256SUMS && shasum -a 256 -- * >SHA256SUMS)
    ;;
esac
