.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: build debug-build conformance demo lint real-project-test schema sdk test tools

BIN := $(CURDIR)/.tools/bin
PULUMI_VERSION := v3.245.0
# Without inlining and debug information, Pulumi builds in about two thirds of the time.
GO_FLAGS := -gcflags='all=-l -dwarf=false'
GO_BUILD := go build $(GO_FLAGS) -ldflags='-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(PULUMI_VERSION)'
# The demo uses an installed Pulumi CLI if there is one.
PULUMI ?= $(or $(shell command -v pulumi),$(BIN)/pulumi)

include emulator/emulator.mk

build:
	cargo build --release --locked -p pulumi-gce -p gce-emulator

# The same selection as `cargo test`, so that the two share their dependencies' builds.
debug-build:
	cargo build --locked --workspace --all-targets

demo: debug-build sdk $(if $(filter $(BIN)/%,$(PULUMI)),tools)
	PATH="$(dir $(PULUMI)):$$PATH" examples/demo.sh

test: debug-build sdk tools .tools/discovery/compute.beta.json .tools/peer/package/package.json
	node --test tests/typings.test.mjs
	cargo test --locked --workspace

# Makes and destroys billed resources in REAL_PROJECT. docs/development.md has the details.
real-project-test: debug-build sdk tools
	cargo test --locked --workspace --test cli -- --ignored on_google_cloud

conformance: debug-build emulator-conformance
	cargo test --locked --workspace --test provider -- --ignored conformance::

lint: sdk emulator-lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cd sdk-gen && test -z "$$(gofmt -l .)" && go vet $(GO_FLAGS) .
	npx eslint --max-warnings 0
	npx tsc

schema: debug-build
	target/debug/pulumi-resource-gce --schema > schema.json
	UPDATE_GOLDEN=1 cargo test --locked --workspace --test provider golden

tools: $(BIN)/pulumi $(BIN)/pulumi-language-nodejs

$(BIN)/pulumi: sdk-gen/go.mod sdk-gen/go.sum
	cd sdk-gen && $(GO_BUILD) -o $(BIN)/ tool
	touch $@

$(BIN)/pulumi-language-nodejs: sdk-gen/hosts/go.mod sdk-gen/hosts/go.sum
	cd sdk-gen/hosts && $(GO_BUILD) -o $(BIN)/ tool
	cd sdk-gen && install -m 755 \
		"$$(go mod download github.com/pulumi/pulumi/sdk/v3 && go list -m -f '{{.Dir}}' github.com/pulumi/pulumi/sdk/v3)/python/cmd/pulumi-language-python-exec" $(BIN)/
	touch $@

$(BIN)/sdk-gen: $(wildcard sdk-gen/*.go) sdk-gen/go.mod sdk-gen/go.sum
	cd sdk-gen && $(GO_BUILD) -o $@ .
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

# The examples and test programs find the SDK under its package name.
sdk: target/sdk/nodejs/package.json
	ln -sfn ../target/sdk/nodejs node_modules/pulumi-gce

target/sdk/nodejs/package.json: schema.json $(BIN)/sdk-gen node_modules/.package-lock.json
	rm -rf target/sdk/nodejs target/sdk-source/nodejs
	$(BIN)/sdk-gen nodejs schema.json target/sdk-source/nodejs
	npx tsc --project target/sdk-source/nodejs --outDir target/sdk/nodejs --sourceMap false
	cp LICENSE target/sdk-source/nodejs/package.json target/sdk/nodejs/

# Kept out of node_modules, where Pulumi would find it and ask for its plugin.
.tools/peer/package/package.json:
	mkdir -p .tools/peer
	cd .tools/peer && tar xzf "$$(npm pack --silent @pulumi/gcp@10.1.0)"
	touch $@
