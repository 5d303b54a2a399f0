name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RELEASE_URL: github://api.github.com/${{ github.repository }}
  PUBLISHER: ${{ github.repository_owner }}
  REPOSITORY: ${{ github.server_url }}/${{ github.repository }}

jobs:
  binaries:
    strategy:
      matrix:
        runner: [macos-15-intel, macos-15, windows-2022, windows-11-arm]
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
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with:
          path: target/dist
          merge-multiple: true
      - run: make dist-linux packages
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
