.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: bench bench-sdks build debug-build conformance demo lint lint-others lint-rust protocol real-project-test record-terraform schema test test-slow test-tools tools

BIN := $(CURDIR)/.tools/bin
PULUMI_VERSION := v3.245.0
# Without inlining and debug information, Pulumi builds in about two thirds of the time.
GO_FLAGS := -gcflags='all=-l -dwarf=false'
GO_BUILD := go build $(GO_FLAGS) -ldflags='-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(PULUMI_VERSION)'
# The demo uses an installed Pulumi CLI if there is one.
PULUMI ?= $(or $(shell command -v pulumi),$(BIN)/pulumi)

PYTHON_SDK := target/python-path/pulumi_gce/__init__.py
PEER_SDKS := .tools/peer/package/package.json .tools/peer/python/pulumi_gcp/__init__.py
PYTHON_CODE := bench examples sdk-gen tests

# Tests make errors by the thousand, and a backtrace for each would slow them down.
export RUST_LIB_BACKTRACE ?= 0

include emulator/emulator.mk sdk-gen/release.mk

build:
	cargo build --release --locked -p pulumi-gce -p gce-emulator

# The same selection as `cargo test`, so that the two share their dependencies' builds.
debug-build:
	cargo build --locked --workspace --all-targets

demo:
	@echo 'Building the provider and the emulator. The first time, that takes about 3 minutes on two cores.'
	cargo build --locked --workspace --bin pulumi-resource-gce --bin gce-emulator
ifeq ($(PULUMI),$(BIN)/pulumi)
	@echo 'Building the Pulumi CLI, as none is on PATH. The first time, that takes about 4 minutes.'
	@$(MAKE) --no-print-directory $(BIN)/pulumi
endif
	@echo 'Making and destroying a VM and a TPU on the emulator, which takes about 15 seconds.'
	PATH="$(dir $(PULUMI)):$$PATH" examples/demo.sh

test: debug-build sdk reference test-tools $(BIN)/importcode .tools/discovery/compute.beta.json $(PYTHON_SDK) $(PEER_SDKS)
	node --test tests/*.test.mjs
	cargo test --locked --workspace --no-fail-fast

test-slow: debug-build sdk tools .tools/discovery/compute.beta.json .tools/tofu/bin/tofu dist-linux check-platforms
	node --test tests/slow
	cargo test --locked --workspace --test cli -- --ignored ::slow_

# Makes and destroys billed resources in REAL_PROJECT. docs/development.md has the details.
real-project-test: debug-build sdk tools
	cargo test --locked --workspace --test cli -- --ignored --nocapture on_google_cloud

# Rewrites tests/terraform/. KINDS picks some of the tests in tests/tests/provider/comparison.rs.
record-terraform: debug-build .tools/discovery/compute.beta.json .tools/tofu/bin/tofu
	cargo test --locked --workspace --test provider -- --ignored --test-threads 4 \
		$(addprefix comparison::record::,$(or $(KINDS),a))

conformance: debug-build emulator-conformance
	cargo test --locked --workspace --test provider -- --ignored conformance::

lint: lint-rust lint-others

lint-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings

# The examples are checked against the SDK, so this needs that built.
lint-others: sdk test-tools .tools/peer/package/package.json emulator-lint
	cd sdk-gen && test -z "$$(gofmt -l . ../examples)" && go vet $(GO_FLAGS) ./...
	sdk-gen/vet-examples.sh $(GO_FLAGS)
	npx eslint --max-warnings 0
	npx tsc
	$(EMULATOR_VENV)/bin/ruff check --no-cache $(PYTHON_CODE)
	$(EMULATOR_VENV)/bin/ruff format --no-cache --check $(PYTHON_CODE)
	MYPYPATH=emulator/witnesses $(EMULATOR_VENV)/bin/mypy --strict --cache-dir target/mypy-cache bench
	$(BIN)/jsonnetfmt --test examples/*/*.jsonnet sdk-gen/src/*.libsonnet

schema: debug-build
	target/debug/pulumi-resource-gce --schema > schema.json
	UPDATE_GOLDEN=1 cargo test --locked --workspace --test provider golden

# Pulumi's Python package carries the definitions, so sdk-gen/requirements.txt says which release they are from.
protocol: .tools/python/installed
	.tools/python/bin/python sdk-gen/protocol/descriptors.py > target/descriptors
	cargo run --features protocol --bin gce-protocol-gen provider/pulumi/src/rpc < target/descriptors

test-tools: $(BIN)/pulumi $(BIN)/pulumi-language-nodejs

tools: test-tools $(BIN)/pulumi-language-go $(BIN)/pulumi-language-java

$(BIN)/pulumi: sdk-gen/go.mod sdk-gen/go.sum
	cd sdk-gen && $(GO_BUILD) -o $(BIN)/ github.com/pulumi/pulumi/pkg/v3/cmd/pulumi github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml
	touch $@

$(BIN)/pulumi-language-java: sdk-gen/go.mod sdk-gen/go.sum
	cd sdk-gen && $(GO_BUILD) -o $@ github.com/pulumi/pulumi-java/pkg/cmd/pulumi-language-java
	touch $@

$(BIN)/pulumi-language-go: sdk-gen/go-host/go.mod sdk-gen/go-host/go.sum
	cd sdk-gen/go-host && $(GO_BUILD) -o $(BIN)/ tool
	touch $@

$(BIN)/pulumi-language-nodejs: sdk-gen/hosts/go.mod sdk-gen/hosts/go.sum
	cd sdk-gen/hosts && $(GO_BUILD) -o $(BIN)/ tool
	cd sdk-gen && install -m 755 \
		"$$(go mod download github.com/pulumi/pulumi/sdk/v3 && go list -m -f '{{.Dir}}' github.com/pulumi/pulumi/sdk/v3)/python/cmd/pulumi-language-python-exec" $(BIN)/
	touch $@

$(BIN)/importcode: sdk-gen/importcode/main.go sdk-gen/go.mod sdk-gen/go.sum
	cd sdk-gen && $(GO_BUILD) -o $@ ./importcode
	touch $@

$(BIN)/sdk-gen: $(wildcard sdk-gen/*.go) sdk-gen/pom.xml.template sdk-gen/go.mod sdk-gen/go.sum
	cd sdk-gen && $(GO_BUILD) -o $@ .
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

.tools/python/installed: sdk-gen/requirements.txt
	python3 -m venv .tools/python
	.tools/python/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

bench: build sdk-nodejs tools .tools/tofu/bin/tofu
	PYTHONPATH=emulator/witnesses python3 bench/fleet.py $(BENCH_FLAGS)

bench-sdks: sdk $(PYTHON_SDK) $(PEER_SDKS)
	python3 bench/sdks.py

# For PYTHONPATH. pip builds in the folder that it is given, so it gets a copy.
$(PYTHON_SDK): target/sdk/python/pyproject.toml
	rm -rf target/python-path target/sdk-source/python
	mkdir -p target/sdk-source && cp -R target/sdk/python target/sdk-source/python
	.tools/python/bin/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation \
		--target target/python-path target/sdk-source/python
	touch $@

# Kept out of node_modules, where Pulumi would find it and ask for its plugin.
.tools/peer/package/package.json:
	mkdir -p .tools/peer
	cd .tools/peer && tar xzf "$$(npm pack --silent @pulumi/gcp@10.1.0)"
	touch $@

.tools/peer/python/pulumi_gcp/__init__.py: .tools/python/installed
	.tools/python/bin/pip install --quiet --disable-pip-version-check --no-compile --no-deps --upgrade \
		--target .tools/peer/python pulumi-gcp==10.2.0
	touch $@
