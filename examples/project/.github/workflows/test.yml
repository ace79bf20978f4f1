# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Set the repository's variable WEFT_URL to a git URL of weft.
name: test
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      WEFT_URL: ${{ vars.WEFT_URL }}
    steps:
      - uses: actions/checkout@v4
      - name: Prepare the host
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo apt-get update
          sudo apt-get install -y bubblewrap mmdebstrap uidmap debian-archive-keyring
          git clone --depth 1 "$WEFT_URL" "$RUNNER_TEMP/weft"
          echo "WEFT_COMMIT=$(git -C "$RUNNER_TEMP/weft" rev-parse HEAD)" >>"$GITHUB_ENV"
          echo "WEFT_IMAGE=$(basename "$("$RUNNER_TEMP/weft/qemu/guest/image" path)")" >>"$GITHUB_ENV"
          echo "$HOME/weft/bin" >>"$GITHUB_PATH"
      # The image changes only with its recipe, and so far less often than weft does.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/weft
          key: weft-${{ env.WEFT_IMAGE }}
      - uses: actions/cache@v4
        id: weft
        with:
          path: ~/weft
          key: weft-${{ env.WEFT_COMMIT }}
      - name: Install weft
        if: steps.weft.outputs.cache-hit != 'true'
        run: make -C "$RUNNER_TEMP/weft" install PREFIX="$HOME/weft"
      - run: make test
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-and-captures
          path: failure
