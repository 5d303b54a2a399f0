#!/usr/bin/env bash
# Vets the Go example, and that of each resource, against the SDK. The arguments go to `go vet`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
rm -rf "$root/target/examples/go"
mkdir -p "$root/target/examples/go"
cd "$root/target/examples/go"
cp "$root/examples/vm-and-tpu-go/main.go" .
node -e '
Object.values(require(process.argv[1]).resources).forEach(({ description }, index) => {
    fs.mkdirSync(`${index}`);
    fs.writeFileSync(`${index}/main.go`, description.split("```go\n")[1].split("```")[0]);
});' "$root/schema.json"
# The generator's module has every dependency, and they are built already.
printf 'module examples\n\ngo 1.25\n' >go.mod
go work init . "$root/sdk-gen" "$root/target/sdk/go"
go vet "$@" ./...
