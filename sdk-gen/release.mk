# The SDKs and the release files. The top-level Makefile includes this file.

.PHONY: check-platforms dist dist-linux packages reference sdk sdk-files sdk-nodejs

DIST ?= target/dist
SCHEMA := schema.json
SDK := target/sdk
RUST_GENERATOR := sdk-gen/Cargo.toml $(wildcard sdk-gen/src/*)

# Where the release will be served. The binary has it in its schema too.
export RELEASE_URL

sdk: sdk-files sdk-nodejs

sdk-files: $(addprefix $(SDK)/,nodejs/package.json python/pyproject.toml go/go.mod java/pom.xml jsonnet/gce/main.libsonnet)

# The examples and test programs find the SDK under its package name.
sdk-nodejs: target/sdk/nodejs/package.json
	ln -sfn ../target/sdk/nodejs node_modules/pulumi-gce

$(SDK)/nodejs/package.json: $(SCHEMA) $(BIN)/sdk-gen node_modules/.package-lock.json
	rm -rf $(@D) $(SDK)-source/nodejs
	$(BIN)/sdk-gen nodejs $< $(SDK)-source/nodejs
	npx tsc --project $(SDK)-source/nodejs --outDir $(@D) --sourceMap false
	cp LICENSE $(SDK)-source/nodejs/package.json $(@D)/

$(SDK)/python/pyproject.toml: $(SCHEMA) $(BIN)/sdk-gen .tools/python/installed
	rm -rf $(@D)
	$(BIN)/sdk-gen python $< $(@D)
	cp LICENSE $(@D)/pulumi_gce/README.md $(@D)/

$(SDK)/go/go.mod $(SDK)/java/pom.xml: $(SCHEMA) $(BIN)/sdk-gen
	rm -rf $(@D)
	$(BIN)/sdk-gen $(notdir $(@D)) $< $(@D)
	cp LICENSE $(@D)/

$(SDK)/jsonnet/gce/main.libsonnet: $(SCHEMA) $(RUST_GENERATOR) | debug-build
	rm -rf $(@D)
	target/debug/gce-sdk-gen jsonnet $< $(@D)
	cp LICENSE $(@D)/

reference: target/reference/README.md

target/reference/README.md: schema.json $(RUST_GENERATOR) | debug-build
	rm -rf $(@D)
	target/debug/gce-sdk-gen reference schema.json $(@D)

dist: build
	rm -f $(DIST)/pulumi?gce-* $(DIST)/*.tar.gz
	sdk-gen/dist.sh binaries target/release $(DIST)
	$(MAKE) packages

packages: reference
	mkdir -p $(DIST)
	node sdk-gen/release-schema.mjs < schema.json > $(DIST)/schema.json
	$(MAKE) sdk-files SCHEMA=$(DIST)/schema.json SDK=target/release-sdk
	sdk-gen/dist.sh packages target/release-sdk $(DIST)

LINUX_TARGETS := x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
OTHER_TARGETS := aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-msvc
GLIBC := 2.28
CROSS := PATH="$(CURDIR)/.tools/zig/bin:$(CURDIR)/.tools/cross/bin:$$PATH" CARGO_TARGET_DIR=target/cross

.tools/cross/bin/cargo:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/cross --channel conda-forge \
	  rust=1.94.0 $(patsubst %,rust-std-%=1.94.0,$(LINUX_TARGETS) $(OTHER_TARGETS))

.tools/zig/bin/cargo-zigbuild:
	python3 -m venv .tools/zig
	.tools/zig/bin/pip install --quiet --disable-pip-version-check cargo-zigbuild==0.24.1 ziglang==0.17.1

dist-linux: .tools/cross/bin/cargo .tools/zig/bin/cargo-zigbuild
	$(CROSS) cargo zigbuild --release --locked -p pulumi-gce -p gce-emulator $(LINUX_TARGETS:%=--target %.$(GLIBC))
	for target in $(LINUX_TARGETS); do sdk-gen/dist.sh binaries target/cross/$$target/release $(DIST) $$target || exit 1; done

# They cannot be linked without Apple's and Microsoft's libraries. ring's C code is left out for the same reason.
check-platforms: .tools/cross/bin/cargo
	$(CROSS) cargo check --locked -p pulumi-gce -p gce-emulator $(OTHER_TARGETS:%=--target %) \
	  $(OTHER_TARGETS:%=--config 'target.%.ring_core_0_17_14_.rustc-link-lib=[]')
