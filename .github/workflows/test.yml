name: Test

on:
  push:
  pull_request:
  schedule:
    # Weekly, so that a new Datasette alpha fails here before it fails for a user.
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: .ci/run
