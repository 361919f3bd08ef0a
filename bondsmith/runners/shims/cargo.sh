# Has `cargo test` name each test and each target's source in the report, with fail-fast off.
PATH=$onward
case $1 in +*) toolchain=$1 && shift ;; *) toolchain= ;; esac
case $1 in test | t) shift ;; *) exec cargo ${toolchain:+"$toolchain"} "$@" ;; esac
dashes=--
for word; do
  shift
  case $word in
    -q | --quiet | -v | -vv | --verbose | --no-fail-fast | --nocapture | --no-capture | --show-output) ;;
    --) dashes= && set -- "$@" -- ;;
    *) set -- "$@" "$word" ;;
  esac
done
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false
"${BONDSMITH_CANARIES:-:}" show
echo '"start"' >> "$BONDSMITH_RESULTS"
{
  # shellcheck disable=SC2086 # one word for each canary
  cargo ${toolchain:+"$toolchain"} test --no-fail-fast --message-format=json-render-diagnostics "$@" $dashes $BONDSMITH_ONLY 2>&1
  echo $? > "$BONDSMITH_SHIMS/status.$$"
} | tee -a "$BONDSMITH_RESULTS" "$BONDSMITH_SHIMS/output.$$" | sed '/^{"reason":/d'
echo '"end"' >> "$BONDSMITH_RESULTS"
"${BONDSMITH_CANARIES:-:}" hide
status=$(cat "$BONDSMITH_SHIMS/status.$$")
[ "$status" != 0 ] && grep -q '^test result: FAILED' "$BONDSMITH_SHIMS/output.$$" || exit "$status"
echo "$status" >> "$BONDSMITH_RESULTS.status" # for the end of the Gate's command, which goes on
