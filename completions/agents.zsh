#compdef agents
# Zsh completion for `agents`, which works out the candidates itself.
_agents() {
  local -a lines keys others
  lines=("${(@f)$(command agents __complete zsh -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  if [[ $lines[1] == files ]]; then
    compset -P 1 '--*='
    _files
    return
  fi
  # A key is followed by its value, and not by a space.
  keys=(${(M)lines[2,-1]:#[^:]##=(|:*)})
  others=(${lines[2,-1]:#[^:]##=(|:*)})
  _describe agents others -- keys -S ''
}

# It works both as a file in $fpath and when it is sourced.
if [[ $funcstack[1] == _agents ]]; then _agents "$@"; else compdef _agents agents; fi
