# Pushing a tag such as v0.1.0 leaves a draft release for a person to publish.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          package-manager-cache: false
      - name: Install the emulator
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends qemu-user libc6-arm64-cross
      - name: Test
        run: |
          npx -y bun@1.5.0 install --frozen-lockfile
          npx -y bun@1.5.0 test
          npx -y --package bun@1.5.0 -- scripts/check-install
      - name: Build and try the executables
        run: npx -y --package bun@1.5.0 -- scripts/release --qemu --tag "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: dist/release
          if-no-files-found: error

  # Apart from the build, so that no dependency's code runs beside a token that can write.
  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - run: |
          gh run download "$GITHUB_RUN_ID" --name release
          sha256sum --check SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.xz SHA256SUMS
