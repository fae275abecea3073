# shellcheck shell=bash
# Bash completion for cudaguard. The command prints the candidates from its option tables, after a
# line that says what bash should add to them. If nothing matches, bash offers file names.

_cudaguard() {
    local word=${COMP_WORDS[COMP_CWORD]} answer kind job more=()
    mapfile -t answer < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    read -r kind job <<<"${answer[0]-}"
    [[ $word == = ]] && word=
    COMPREPLY=()

    case $kind in
    files) more=(-f) ;;
    pids) answer+=("$(cd /proc && echo [0-9]*)") ;;
    job)
        if declare -F _command_offset >/dev/null; then
            _command_offset "$job"
            return
        fi
        ((job < COMP_CWORD)) || more=(-c)
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${more[@]}" -W "${answer[*]:1}" -- "$word")
}

complete -o default -F _cudaguard cudaguard
