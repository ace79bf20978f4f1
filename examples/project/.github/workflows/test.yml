# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
name: test
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      # In place of OWNER, name the GitHub account that has your copy of weft.
      - uses: OWNER/weft@main
      - run: make test
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-and-captures
          path: failure
