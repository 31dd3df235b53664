# Stands in for macOS's mktemp, which without a template ignores TMPDIR for a directory that commands cannot write.
flags= prefix=tmp
while getopts :dqut: option; do
  case $option in
    d | q | u) flags="$flags -$option" ;;
    t) prefix=$OPTARG ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "${TMPDIR:-/tmp}/$prefix.XXXXXXXXXX"
