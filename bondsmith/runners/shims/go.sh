# Has `go test` write its events to the report, from a real run with fail-fast off.
PATH=$onward
[ "$1" = test ] || exec go "$@"
shift
for word; do
  shift
  case $word in -failfast | --failfast | -failfast=* | -json) ;; *) set -- "$@" "$word" ;; esac
done
"${BONDSMITH_CANARIES:-:}" show
echo '"start"' >> "$BONDSMITH_RESULTS"
{
  go test -json -count=1 -failfast=false ${BONDSMITH_ONLY:+"-run=$BONDSMITH_ONLY"} "$@"
  echo $? > "$BONDSMITH_SHIMS/status.$$"
} | tee -a "$BONDSMITH_RESULTS" "$BONDSMITH_SHIMS/output.$$" | sed -e '/^{/{/"Output":"/!d;/"Output":"=== /d;s/.*"Output":"//;s/\\n".*//;s/\\t/  /g;}'
echo '"end"' >> "$BONDSMITH_RESULTS"
"${BONDSMITH_CANARIES:-:}" hide
status=$(cat "$BONDSMITH_SHIMS/status.$$")
[ "$status" != 0 ] && grep -q '"Action":"fail"' "$BONDSMITH_SHIMS/output.$$" || exit "$status"
echo "$status" >> "$BONDSMITH_RESULTS.status" # for the end of the Gate's command, which goes on
