# Has `go test` write its events to the report, from a real run with fail-fast off. A canary runs whatever -run selects.
given=$PATH PATH=$onward is_test=
while :; do
  case $1 in
    -C | --C) cd "$2" && shift 2 || exit ;;
    -C=* | --C=*) cd "${1#*=}" && shift || exit ;;
    test) [ -z "$is_test" ] && is_test=1 && shift || break ;;
    *) break ;;
  esac
done
if [ -z "$is_test" ]; then
  # Go puts its own folder first on the PATH of what it starts, and gotestsum would then pass this script by.
  case "$1 $*" in
    "run "*gotestsum*) shift && exec go run -exec "env 'PATH=$given'" "$@" ;;
    "tool "*gotestsum*) tool=$(go tool -n "$2") && shift 2 && PATH=$given exec "$tool" "$@" ;;
  esac
  exec go "$@"
fi

pattern= json= is_pattern= is_rest=
for word in $GOFLAGS; do
  case $word in -run=*) pattern=${word#*=} ;; -json) json=-json ;; esac
done
for word; do
  shift
  if [ -n "$is_pattern" ]; then
    pattern=$word is_pattern=
    continue
  fi
  case $is_rest$word in
    -run | --run | -test.run | --test.run) is_pattern=1 ;;
    -run=* | --run=* | -test.run=* | --test.run=*) pattern=${word#*=} ;;
    -json | --json | -json=true | --json=true) json=-json ;;
    -failfast | --failfast | -failfast=* | -test.failfast | -json=*) ;;
    -args | --args) is_rest=_ && set -- "$@" "$word" ;;
    *) set -- "$@" "$word" ;;
  esac
done
canaries=$(cat "$BONDSMITH_SHIMS/tokens")
pattern=${BONDSMITH_ONLY:-${pattern:+$pattern${canaries:+|$canaries}}}
set -- -count=1 -failfast=false "$@"
if [ -e "$BONDSMITH_SHIMS/apart" ]; then
  # Each package is a process. Those that have to run one at a time share something else, such as a database.
  case "$(cat "$BONDSMITH_SHIMS/apart") $GOFLAGS $* " in
    some*" -p"[" ="]"1 "* | some*" --p"[" ="]"1 "*) echo shared ;;
    *) echo apart ;;
  esac >> "$BONDSMITH_NOTES"
fi
run_tests() { go test ${pattern:+"-run=$pattern"} "$@"; }
[ ! -e "$BONDSMITH_SHIMS/groups" ] || . "$BONDSMITH_SHIMS/go_part.sh"
[ -z "$BONDSMITH_OWN_REPORT" ] || { run_tests $json "$@"; exit; }

as_text='/^{/{/"Output":"/!d;/"Output":"=== /d;s/.*"Output":"//;s/\\n".*//;s/\\t/  /g;}'
[ -z "$json" ] || as_text=
"${BONDSMITH_CANARIES:-:}" show
echo '"start"' >> "$BONDSMITH_RESULTS"
{
  run_tests -json "$@"
  echo $? > "$BONDSMITH_SHIMS/status.$$"
} | tee -a "$BONDSMITH_SHIMS/output.$$" | sed -e "$as_text"
# Two thirds of the events' bytes say nothing more, and a big suite's would not fit in a report.
LC_ALL=C sed -e '/^{.*"Output":"=== /d;/^{.*"Output":" *--- PASS: /d;/^{.*"Action":"pause"/d;/^{.*"Action":"cont"/d' \
  -e 's/^{"Time":"[^"]*",/{/' "$BONDSMITH_SHIMS/output.$$" >> "$BONDSMITH_RESULTS"
echo '"end"' >> "$BONDSMITH_RESULTS"
"${BONDSMITH_CANARIES:-:}" hide
status=$(cat "$BONDSMITH_SHIMS/status.$$")
[ "$status" != 0 ] && grep -q '"Action":"fail"' "$BONDSMITH_SHIMS/output.$$" || exit "$status"
echo "$status" >> "$BONDSMITH_RESULTS.status" # for the end of the Gate's command, which goes on
