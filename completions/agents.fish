# Fish completion for `agents`, which works out the candidates itself.
function __agents_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l token (commandline --current-token --cut-at-cursor)
    set -l current (string unescape -- $token)
    set -l lines (command agents __complete fish -- $words[2..-1] "$current" 2>/dev/null)
    if test "$lines[1]" = files
        # The arguments of an unknown command complete as files.
        complete --do-complete "__agents_files $token"
    else
        string join -- \n $lines[2..-1]
    end
end

complete --command agents --erase
complete --command agents --no-files --keep-order --arguments '(__agents_complete)'
