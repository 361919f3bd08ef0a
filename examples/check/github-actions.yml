# Proves each pull request, and puts the summary on the run's page. Copy it to .github/workflows/proof.yml.
# A maintainer's `refactor` label says that a pull request rewrites code and keeps its behaviour.
name: Proof

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0 # the proof needs the commit at which the branch began
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install Bondsmith
        env:
          SOURCE: ${{ vars.BONDSMITH_SOURCE }} # a repository variable: git+URL@TAG, or a wheel's URL
        run: pipx install "$SOURCE"

      - name: Install what the tests need
        run: python -m pip install -e . pytest # put your project's own command here

      - name: Prove the change
        shell: bash # with pipefail, so that a hold fails the job
        env:
          BASE: ${{ github.base_ref }}
          KIND: ${{ contains(github.event.pull_request.labels.*.name, 'refactor') && 'refactor' || '' }}
        run: bondsmith check --base "origin/$BASE" ${KIND:+--kind "$KIND"} --markdown | tee -a "$GITHUB_STEP_SUMMARY"
