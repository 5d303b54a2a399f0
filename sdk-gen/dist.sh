#!/usr/bin/env bash
# Packs what make has built. Usage: dist.sh binaries FROM TO [RUST_TARGET], or dist.sh packages SDKS TO.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | tr -d '\r')

# Pulumi names platforms as Go does.
platform() {
    local host=$1 system machine
    case $host in *linux*) system=linux ;; *darwin*) system=darwin ;; *windows*) system=windows ;; esac
    case $host in x86_64*) machine=amd64 ;; aarch64*) machine=arm64 ;; esac
    echo "$system-$machine"
}

mkdir -p "$3"
case $1 in
binaries)
    target=$(platform "${4:-$(rustc -vV | sed -n 's/^host: //p')}")
    for name in pulumi-resource-gce gce-emulator; do
        file=$name
        [[ $target != windows-* ]] || file=$name.exe
        tar -czf "$3/$name-v$version-$target.tar.gz" -C "$2" "$file" -C "$PWD" LICENSE
    done
    ;;
packages)
    npm pack --silent --pack-destination "$3" "./$2/nodejs"
    # Building leaves files behind, so it works on copies.
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cp -R "$2/python" "$2/java" "$scratch"
    cp -R "$2/go" "$scratch/pulumi-gce"
    .tools/python/bin/pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation -w "$3" "$scratch/python"
    mvn --quiet --batch-mode --file "$scratch/java" compile jar:jar
    cp "$scratch/java/target/gce-$version.jar" "$3/pulumi-gce-$version.jar"
    cp "$2/java/pom.xml" "$3/pulumi-gce-$version.pom"
    tar -czf "$3/pulumi-gce-go-v$version.tar.gz" -C "$scratch" pulumi-gce
    tar -czf "$3/pulumi-gce-jsonnet-v$version.tar.gz" -C "$2/jsonnet" gce
    tar -czf "$3/pulumi-gce-reference-v$version.tar.gz" -C target reference
    ;;
esac
# The workflow's other runners may have no shasum, and their archives are summed with the packages.
if [[ $1 == packages || -f $3/SHA256SUMS ]]; then
    (cd "$3" && rm -f SHA256SUMS && shasum -a 256 -- * >SHA256SUMS)
fi
