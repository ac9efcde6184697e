#!/usr/bin/env bash
# run_kernel.sh PTXI KERNEL.ptx: the kernel must give the GPU's bytes and no error, however it is run.
set -euo pipefail

ptxi=$1 kernel=$2 folder=$(dirname "$2")
for way in "all --checks=all" "all --checks=none" "all --seed=1" "none --checks=all"; do
  read -r passes option <<<"$way"
  for expected in "$folder"/expected/*.bin; do
    echo "$expected with $option and PTXI_PASSES=$passes"
    PTXI_PASSES=$passes "$ptxi" run "$kernel" --launch "$folder/launch.json" --arch sm_90a "$option" --quiet \
      --save "$(basename "$expected" .bin)=-" | cmp - "$expected"
  done
done
