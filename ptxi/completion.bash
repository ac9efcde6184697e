# shellcheck shell=bash
# Completion for ptxi. The words come from the program's own help, so they are never out of date.

_ptxi_words() {
  local ptxi=$1 current=$2 previous=$3
  case $previous in
    --arch | arch) "$ptxi" arch | awk 'NR > 1 { print $1 }' ;;
    explain) "$ptxi" explain | awk 'NR > 1 { print $1 }' ;;
    --example) echo wrong right ;;
    --schedule) echo default reverse random adversarial ;;
    --explore) echo all ;;
    --checks) echo all none uninitialized data-race member-mask barrier-divergence printf-format ;;
    --by) echo step thread result ;;
    --emit) echo ptx json ;;
    --device) echo gpu ;;
    *)
      if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        "$ptxi" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\{1,\}\) .*/\1/p'
        echo --help --version
      elif [[ $current == -* ]]; then
        "$ptxi" help "${COMP_WORDS[1]}" | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p'
        echo --help
      fi
      ;;
  esac
}

_ptxi() {
  mapfile -t COMPREPLY < <(compgen -W "$(_ptxi_words "$@" 2>/dev/null)" -- "$2")
}

complete -o default -F _ptxi ptxi
