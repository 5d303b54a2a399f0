name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binaries:
    strategy:
      matrix:
        # An older Ubuntu keeps the glibc that the binaries need old too.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2022]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked -p pulumi-gce -p gce-emulator
      - name: Check that the tag is the version
        run: test "$(target/release/pulumi-resource-gce --version)" = "pulumi-resource-gce ${GITHUB_REF_NAME#v}"
      - run: sdk-gen/dist.sh binaries target/release target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: binaries-${{ matrix.runner }}
          path: target/dist

  publish:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: sdk-gen/go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: make sdk reference
      - uses: actions/download-artifact@v4
        with:
          path: target/dist
          merge-multiple: true
      - run: sdk-gen/dist.sh packages target/dist
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
