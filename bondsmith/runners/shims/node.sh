# A script that sets NODE_OPTIONS would otherwise lose the shims.
case $NODE_OPTIONS in *"$BONDSMITH_NODE_OPTIONS"*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS $BONDSMITH_NODE_OPTIONS" ;; esac
case " $* " in
  *" --test-reporter-destination"*) ;;
  *" --test-reporter"*) set -- --test-reporter-destination=stdout "$@" ;; # with several reporters, each needs one
esac
case " $* " in *" --test "*)
  for word; do
    shift
    [ "$word" = --watch ] || set -- "$@" "$word"
  done
  pattern=$BONDSMITH_ONLY # a test runs if any pattern matches it
  case " $* " in *" --test-name-pattern"*) pattern=$(cat "$BONDSMITH_SHIMS/tokens") ;; esac
  set -- ${pattern:+"--test-name-pattern=$pattern"} "$@"
  "${BONDSMITH_CANARIES:-:}" show ;; # and the reporter hides them
esac
# Part of a suite, or rewritten source, may miss a coverage threshold, and that must not stop the Gate's command.
may_miss=$BONDSMITH_PART$BONDSMITH_HITS
case ${may_miss:+$1} in */c8 | */c8.js | */nyc | */nyc.js)
  "$BONDSMITH_NODE" "$@" || echo $? >> "$BONDSMITH_RESULTS.status"
  exit 0 ;;
esac
[ -z "$BONDSMITH_NODE" ] || exec "$BONDSMITH_NODE" "$@"
PATH=$onward exec node "$@"
