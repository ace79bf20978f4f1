# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
name: weft
description: Puts weft, an InfiniBand cluster in software, on the PATH, with its image ready.
runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/package/action" prepare'
    - id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/weft
        key: ${{ steps.prepare.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/package/action" install "$RUNNER_TEMP/weft"'
    # Saved now, so that a job whose own tests fail does not build weft again.
    - if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/weft
        key: ${{ steps.prepare.outputs.key }}
