#!/usr/bin/env bash
# consume.sh install|deb|fetch SOURCE BUILD: gets ptxi in that way, and uses it from outside the checkout.
set -euo pipefail

route=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

require() {
  local program
  for program; do
    command -v "$program" >/dev/null || { echo "skipped, since $program is not installed" && exit 77; }
  done
}

check_prefix() {
  local prefix=$1
  "$prefix/bin/ptxi" run "$prefix/share/ptxi/samples/warp_scan.ptx" | grep -w 496
  grep -F 'max\-steps' "$prefix/share/man/man1/ptxi.1"
  test -f "$prefix/share/ptxi/schemas/report.schema.json"
  "$prefix/bin/ptxi" exec -- "$prefix/bin/ptxi" run "$prefix/share/ptxi/samples/warp_scan.ptx" --device gpu | grep -w 496

  if command -v nvcc >/dev/null; then
    "$prefix/bin/ptxi" run "$source/test/programs/saxpy.cu" | cmp - <(sed '$d' "$source/test/programs/saxpy.out")
  else
    echo "the installed CUDA stand-ins are not tried, since nvcc is not installed"
  fi

  # shellcheck source=ptxi/completion.bash
  . "$prefix/share/bash-completion/completions/ptxi"
  COMP_WORDS=(ptxi run --expl) COMP_CWORD=2
  _ptxi_words "$prefix/bin/ptxi" --expl run | grep -x -e --explore
  COMP_WORDS=(ptxi expl) COMP_CWORD=1
  _ptxi_words "$prefix/bin/ptxi" expl ptxi | grep -x explain
}

case $route in
  install)
    cmake --install "$build" --prefix "$work/first" >/dev/null
    mv first 'moved prefix'
    check_prefix "$work/moved prefix"
    cp -r 'moved prefix/share/ptxi/samples/consumer' .
    cmake -S consumer -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/moved prefix"
    cmake --build build
    ctest --test-dir build --output-on-failure --no-tests=error

    echo "A changed kernel must fail its golden test, until that is recorded again:"
    sed -i 's/sub.u32 .*/xor.b32 mirror, thread, 1; add.u32 mirror, mirror, 1;/' consumer/reverse.ptx
    if ctest --test-dir build -R reverse_trace; then exit 1; fi
    cmake --build build --target update_reverse_trace
    ctest --test-dir build -R reverse_trace --no-tests=error
    ;;
  deb)
    require dpkg-deb dpkg-shlibdeps file
    cpack --config "$build/CPackConfig.cmake" -B .
    dpkg-deb --field ./*.deb Depends | grep 'libstdc++'
    dpkg-deb --extract ./*.deb root
    check_prefix "$work/root/usr"
    ;;
  fetch)
    # This only generates the build, which resolves every target: building ptxi again would take minutes.
    cmake -S "$source/samples/consumer" -B build -G Ninja -DPTXI_GIT_URL="$source" -DFETCHCONTENT_SOURCE_DIR_PTXI="$source"
    ctest --test-dir build --show-only | grep -x 'Total Tests: 2'
    ;;
esac
