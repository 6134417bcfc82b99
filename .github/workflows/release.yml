# Builds the wheels. A tag also drafts a release with them, and with the sources of the libraries inside them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sources:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update -qq && tools/wheel/sources sources
      - uses: actions/upload-artifact@v4
        with:
          name: sources
          path: sources

  wheel:
    needs: sources
    strategy:
      fail-fast: false
      matrix:
        include:
          # The pinned ONNX Runtime needs glibc 2.28, or macOS 14.
          - runner: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
          - runner: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
          - runner: macos-14
            container: ""
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "14.0"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: sources
          path: target/wheel/sources
      - if: runner.os == 'Linux'
        run: |
          dnf install -y --enablerepo=powertools clang-devel nasm perl-Digest-SHA zlib-devel
          echo /opt/python/cp311-cp311/bin >>"$GITHUB_PATH"
      - if: runner.os == 'macOS'
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: dtolnay/rust-toolchain@stable
      - run: tools/wheel/build
      - name: Run the demo on the wheel's own FFmpeg
        run: |
          rm -r target/wheel/ffmpeg
          python3 -m venv target/tried
          target/tried/bin/pip install target/wheel/dist/*.whl
          target/tried/bin/referent demo
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: target/wheel/dist

  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: files
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" files/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
