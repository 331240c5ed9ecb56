name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian, for its Chromium and PostgreSQL packages. The oldest and the newest supported Python.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init --privileged  # bubblewrap makes namespaces
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # Some tests run the first release.
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
