# shellcheck shell=bash
# Bash completion for cudaguard. Options and causes come from the command itself.

_cudaguard_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

# Prints the position of the job's command in `cudaguard run ...`, if it has been reached.
_cudaguard_job_position() {
    local i
    for ((i = 2; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) ((i < COMP_CWORD)) && echo $((i + 1)) && return ;;
        --strict | --help) ;;
        -*) if [[ ${COMP_WORDS[i + 1]} == = ]]; then ((i += 2)); else ((i++)); fi ;;
        *) echo "$i" && return ;;
        esac
    done
}

_cudaguard() {
    local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} job=
    local previous=${COMP_WORDS[COMP_CWORD - 1]}
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $command == run ]] && job=$(_cudaguard_job_position)
    COMPREPLY=()

    if ((COMP_CWORD == 1)); then
        _cudaguard_offer -W "$("$1" --help 2>/dev/null | awk '/^  [a-z-]/ { print $1 }')"
    elif [[ $job ]] && declare -F _command_offset >/dev/null; then
        _command_offset "$job"
    elif [[ $job ]]; then
        ((job < COMP_CWORD)) || _cudaguard_offer -c
    elif [[ $previous == --mode ]]; then
        _cudaguard_offer -W "sync trace off"
    elif [[ $previous == --format ]]; then
        _cudaguard_offer -W "text json junit markdown github"
    elif [[ $previous == --assert-text || $previous == --journal ]]; then
        _cudaguard_offer -W "on off"
    elif [[ $word == -* ]]; then
        _cudaguard_offer -W "--help $("$1" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)"
    elif [[ $command == attach ]]; then
        _cudaguard_offer -W "$(cd /proc && echo [0-9]*)"
    elif [[ $command == explain && $word ]]; then
        _cudaguard_offer -f -W "$("$1" explain --list 2>/dev/null | grep -oE '^[a-z]+\.[a-z-]+')"
    fi
}

complete -o default -F _cudaguard cudaguard
