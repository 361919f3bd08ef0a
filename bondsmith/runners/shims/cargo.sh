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

subcommand=${command#nextest} dashes=-- is_value=
for word; do
  shift
  [ -z "$is_value" ] || { is_value= && continue; }
  case ${word%%=*} in
    -q | --quiet | -v | -vv | --verbose | --fail-fast | --no-fail-fast | --ff | --nff | --show-output) ;;
    --nocapture | --no-capture) [ "$subcommand" = "$command" ] || export NEXTEST_TEST_THREADS=1 ;; # as it implies
    --color | --format | --message-format | --max-fail | --*status-level | --*-output | --show-progress)
      case $word in *=*) ;; *) is_value=1 ;; esac
      ;;
    --) dashes= && set -- "$@" -- ;;
    "$subcommand") set -- "$@" "$word" $ours && ours= ;;
    *) set -- "$@" "$word" ;;
  esac
done
[ "$subcommand" = "$command" ] || dashes=

export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false
"${BONDSMITH_CANARIES:-:}" show
echo '"start"' >> "$BONDSMITH_RESULTS"
{
  # shellcheck disable=SC2086 # one word for each canary
  cargo "$@" $dashes $BONDSMITH_ONLY 2>&1
  echo $? > "$BONDSMITH_SHIMS/status.$$"
} | tee -a "$BONDSMITH_RESULTS" "$BONDSMITH_SHIMS/output.$$" | sed '/^{"reason":/d'
echo '"end"' >> "$BONDSMITH_RESULTS"
"${BONDSMITH_CANARIES:-:}" hide
status=$(cat "$BONDSMITH_SHIMS/status.$$")
[ "$status" != 0 ] && grep -q "$failed" "$BONDSMITH_SHIMS/output.$$" || exit "$status"
echo "$status" >> "$BONDSMITH_RESULTS.status" # for the end of the Gate's command, which goes on
