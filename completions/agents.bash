# Bash completion for `agents`, which works out and quotes the candidates itself.
_agents() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } < <(command agents __complete bash -- "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
  # The bash of macOS has no compopt.
  if [[ $kind != files ]]; then compopt +o default 2>/dev/null; fi
  if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _agents agents
