# Read by cargo.sh. Where it understands the command, has `run_tests` run only those of its tests that `targets` has.
# The packages and the features stay as they are, since another choice of packages would be built with other features.

# Sorts the words. The lists refer to them by number: $options and $rest are before and after a `--`.
read_words() {
  at=0 options= rest= for_tree= toolchain= asked= flag= is_begun= is_rest= has_filter=
  for word; do
    at=$((at + 1)) && kept=" \"\${$at}\""
    name=${flag:-${word%%=*}} value=${word#*=}
    if [ -n "$flag" ]; then
      flag= value=$word
    else
      case $word in
        -[pEFjPZC] | --package | --exclude | --manifest-path | --config | --bin | --test | --example | --bench | --features | \
          --jobs | --profile | --target | --target-dir | --lockfile-path | --skip | --test-threads | --logfile | --filterset | \
          --filter-expr | --cargo-profile | --build-jobs | --retries | --run-ignored | --no-tests | --*config-file) flag=$word ;;
        --exact) has_filter=1 ;;
        -*) ;;
        +*) toolchain=$kept ;;
        *)
          # With a name before the `--`, cargo makes another choice of targets.
          [ -z "$is_begun" ] || [ -n "$is_rest$is_nextest" ] || return 1
          has_filter=$has_filter$is_begun
          [ "$word" != "$subcommand" ] || is_begun=1
          ;;
      esac
    fi
    case $is_rest$name in
      --no-run | --benches | *--list | *--help | *-h | --partition | --archive-file | --*-metadata | -R | --rerun) return 1 ;;
      --) is_rest=_ kept= ;;
      --lib | --bins | --tests | --examples | --all-targets | --doc) asked="$asked $name" kept= ;;
      --bin | --test | --example | --bench)
        case $value in *[*?[]*) return 1 ;; esac
        asked="$asked $name=$value" kept=
        ;;
      --all) for_tree="$for_tree --workspace" ;;
      -p* | -[ZC]* | --package | --exclude | --workspace | --manifest-path | --config | --offline | --locked | --frozen)
        for_tree=$for_tree$kept
        ;;
    esac
    if [ -n "$is_rest" ]; then rest=$rest$kept; else options=$options$kept; fi
  done
}

is_asked() {
  for option; do
    case "$asked " in *" $option "*) return 0 ;; esac
  done
  return 1
}

# Whether the command tests a target of this kind and name.
is_tested() {
  case $1 in
    doc) [ -z "$is_nextest" ] && { [ -z "$asked" ] || is_asked --doc; } ;;
    lib) [ -z "$asked" ] || is_asked --all-targets --tests --lib ;;
    bin) [ -z "$asked" ] || is_asked --all-targets --tests --bins "--bin=$2" ;;
    test) [ -z "$asked" ] || is_asked --all-targets --tests "--test=$2" ;;
    example) is_asked --all-targets --examples "--example=$2" ;;
    bench) is_asked --all-targets "--bench=$2" ;;
  esac
}

# A line has a package, a target's kind and name, whether that may be `alone`, and the words to filter by, or `-`.
choose() {
  packages=$(eval "cargo $toolchain tree --depth 0 --prefix none --edges normal $for_tree" 2> /dev/null) || return
  chosen= words= examples= is_alone=1
  while read -r package kind name how filters; do
    case "$newline$packages" in *"$newline$package v"*) ;; *) continue ;; esac
    if [ "$how" != alone ]; then
      is_alone=
    elif ! is_tested "$kind" "$name"; then
      continue
    fi
    case $kind in
      doc) examples="$examples $filters" && continue ;;
      lib) option=--lib ;;
      *) option=--$kind=$name ;;
    esac
    case "$chosen " in *" $option "*) ;; *) chosen="$chosen $option" ;; esac
    words="$words $filters"
  done < "$BONDSMITH_SHIMS/targets"
}

# Prints the words to filter by, which are none where all have to run.
filter_by() {
  case "$has_filter $1 " in 1* | *" - "*) echo "$only" ;; *) echo "${only:-$1}" ;; esac
}

run_targets() {
  [ -z "$chosen" ] || eval "report $options $chosen -- $rest $(filter_by "$words")"
  # As in the whole run, no example runs where a test does not compile.
  [ -z "$examples" ] || grep -qs '^error: could not compile' "$output" ||
    eval "report $options --doc -- $rest $(filter_by "$examples")"
}

run_filtered() {
  # shellcheck disable=SC2046,SC2086 # one word for each filter
  report "$@" $dashes $(filter_by "${words:-bondsmith_no_test} $examples")
}

newline='
'
if read_words "$@" && choose "$@"; then
  if [ -n "$is_alone" ] && { [ -z "$BONDSMITH_OWN_REPORT" ] || [ -n "$chosen$examples" ]; }; then
    run_tests() { run_targets "$@"; }
  elif [ -e "$BONDSMITH_SHIMS/all-take-filters" ] && [ -n "$(filter_by "${words:-.} $examples")" ]; then
    run_tests() { run_filtered "$@"; }
  else
    return
  fi
  export NEXTEST_NO_TESTS=pass
  echo part >> "$BONDSMITH_NOTES"
  [ -n "$BONDSMITH_OWN_REPORT" ] || cat "$BONDSMITH_SHIMS/files" >> "$BONDSMITH_RESULTS"
fi
