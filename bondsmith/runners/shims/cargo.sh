# Has `cargo test` and `cargo nextest run` name each test and its target in the report, with fail-fast off.
PATH=$onward
command= is_value=
for word; do
  [ -z "$is_value" ] || { is_value= && continue; }
  case $word in
    --color | --config | -Z | -C | -P | --profile | --manifest-path | --config-file | --tool-config-file) is_value=1 ;;
    [+-]*) ;;
    *) command=$command$word && [ "$command" = nextest ] || break ;;
  esac
done
case $command in
  test | t) ours='--no-fail-fast --message-format=json-render-diagnostics' failed='^test result: FAILED' ;;
  nextestrun | nextestr)
    ours='--no-fail-fast --status-level=skip --final-status-level=none --failure-output=final --success-output=final'
    failed='^error: test run failed'
    [ -z "$BONDSMITH_ONLY" ] || export NEXTEST_NO_TESTS=pass
    ;;
  *) exec cargo "$@" ;;
esac

subcommand=${command#nextest} dashes=-- is_value= is_nextest=
[ "$subcommand" = "$command" ] || is_nextest=1
for word; do
  shift
  if [ -n "$BONDSMITH_OWN_REPORT" ]; then
    [ "$word" != -- ] || dashes=
    set -- "$@" "$word" && continue
  fi
  [ -z "$is_value" ] || { is_value= && continue; }
  case ${word%%=*} in
    -q | --quiet | -v | -vv | --verbose | --fail-fast | --no-fail-fast | --ff | --nff | --show-output) ;;
    --nocapture | --no-capture) [ -z "$is_nextest" ] || export NEXTEST_TEST_THREADS=1 ;; # as it implies
    --color | --format | --message-format | --max-fail | --*status-level | --*-output | --show-progress)
      case $word in *=*) ;; *) is_value=1 ;; esac
      ;;
    --) dashes= && set -- "$@" -- ;;
    "$subcommand") set -- "$@" "$word" $ours && ours= ;;
    *) set -- "$@" "$word" ;;
  esac
done
[ -z "$is_nextest" ] || dashes=

if [ -e "$BONDSMITH_SHIMS/apart" ]; then
  # Each target is a process. Tests that have to run one at a time share something else, such as a database.
  case "$(cat "$BONDSMITH_SHIMS/apart") --test-threads=$RUST_TEST_THREADS $* " in
    some*" --test-threads"[" ="]"1 "*) echo shared ;;
    *) echo apart ;;
  esac >> "$BONDSMITH_NOTES"
fi

output=$BONDSMITH_SHIMS/output.$$ only=$BONDSMITH_ONLY status=0
report() {
  echo '"start"' >> "$BONDSMITH_RESULTS"
  {
    CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false cargo "$@" 2>&1
    echo $? > "$BONDSMITH_SHIMS/status.$$"
  } | tee -a "$BONDSMITH_RESULTS" "$output" | sed '/^{"reason":/d'
  echo '"end"' >> "$BONDSMITH_RESULTS"
  [ "$status" != 0 ] || status=$(cat "$BONDSMITH_SHIMS/status.$$")
}
# shellcheck disable=SC2086 # one word for each canary
run_tests() { report "$@" $dashes $only; }
if [ -n "$BONDSMITH_OWN_REPORT" ]; then
  only=
  report() { cargo "$@" || status=$?; }
fi
[ ! -e "$BONDSMITH_SHIMS/targets" ] || . "$BONDSMITH_SHIMS/cargo_part.sh"

"${BONDSMITH_CANARIES:-:}" show
run_tests "$@"
"${BONDSMITH_CANARIES:-:}" hide
[ "$status" != 0 ] && grep -qs "$failed" "$output" || exit "$status"
echo "$status" >> "$BONDSMITH_RESULTS.status" # for the end of the Gate's command, which goes on
