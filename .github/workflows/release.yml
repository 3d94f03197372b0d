name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUST_VERSION: "1.95"

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'macOS'
        uses: actions/setup-node@v5
        with:
          node-version: 22
      - if: runner.os == 'macOS'
        run: rustup default "$RUST_VERSION"
      - name: Build the wheel, install it and use it
        run: pipx run --spec 'cibuildwheel>=3,<4' cibuildwheel --output-dir dist
        env:
          # The stable ABI makes the wheel of the oldest Python serve all.
          CIBW_BUILD: cp310-manylinux_* cp310-macosx_*
          CIBW_ARCHS: native
          CIBW_BEFORE_ALL_LINUX: >-
            dnf module install --assumeyes nodejs:22 &&
            curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs |
            sh -s -- -y --profile minimal --default-toolchain ${{ env.RUST_VERSION }}
          CIBW_ENVIRONMENT_LINUX: PATH=$HOME/.cargo/bin:$PATH
          CIBW_ENVIRONMENT_MACOS: MACOSX_DEPLOYMENT_TARGET=11.0
          CIBW_TEST_COMMAND: '{project}/scripts/check-install "$(command -v steplens)" "$(command -v python)"'
      - name: Keep it under 30 MB
        run: test "$(cat dist/*.whl | wc -c)" -lt 30000000
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: The tag must be the version
        run: test -f "dist/steplens-${GITHUB_REF_NAME#v}.tar.gz"
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
