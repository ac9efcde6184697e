name: Kernels
on: [push, pull_request]

permissions:
  contents: read
  actions: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      CCACHE_DIR: /tmp/ccache
    steps:
      - run: apt-get update && apt-get install -y git clang ccache
      - uses: actions/checkout@v5

      - name: Fetch ptxi
        id: ptxi
        uses: actions/checkout@v5
        with:
          repository: OWNER/ptxi
          path: .ptxi
      - name: Keep its compiled files between runs
        uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ptxi-${{ steps.ptxi.outputs.commit }}
          restore-keys: ptxi-
      - name: Install ptxi
        run: .ptxi/dev build && cmake --install .ptxi/build

      - name: Test the kernel
        run: ptxi run scan.cu --expect scan.golden.jsonl --by result --sarif findings.sarif

      - name: Show the findings beside the source
        if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: findings.sarif
