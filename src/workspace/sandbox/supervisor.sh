# The supervisor's loop, which runs inside the sandbox. supervisor.ts talks to it, and defines set_limits.
#
# Every message has four fields, each ended by a NUL. Commands get neither of the two streams.
#   on stdin    start   MARK SCRIPT PIPE-newline-DIRECTORY
#               signal  MARK SIGNAL GROUP
#   on stdout   ready   (three empty fields)
#               started MARK GROUP (empty)
#               ended   MARK EXIT-CODE FINAL-DIRECTORY
# MARK is NAME=VALUE: the variable by which a command's processes are found.

send() { printf '%s\0' "$@"; }
receive() { for field; do IFS= read -r -d '' "$field" || return; done; }

# Job control gives each command a process group of its own.
set -m
send ready '' '' ''
while receive verb mark script place; do
  if [ "$verb" = signal ]; then
    kill -s "$script" -- "-$place"
    continue
  fi
  pipe=${place%%$'\n'*}
  folder=${place#*$'\n'}
  # This subshell is the command's waiter. The pipe is opened first, so that it has a writer when "started" is sent.
  { (
    set +m
    # The command's shell writes its final directory to this file.
    file=$TMPDIR/.longrein-${pipe##*/}
    : >|"$file"
    (
      set_limits
      exec </dev/null >&4 2>&4 4>&-
      cd -- "$folder" && export "$mark" && exec -a bash "$BASH" -c "$1" bash "$script" "$file"
    )
    code=$?
    exec 4>&-
    IFS= read -r -d '' left <"$file"
    # Where the supervisor is process 1, "kill -0 -1" sends no signal, and fails if the sandbox has no other process.
    [ $$ != 1 ] || kill -0 -1 || code="$code last"
    send ended "$mark" "$code" "$left"
  ) </dev/null & } 4>"$pipe"
  send started "$mark" "$!" ''
  disown
done 2>/dev/null
