# Read by go.sh. Where it understands the command, has `run_tests` run only those of its tests that `groups` has.

# Sorts the words into $patterns of packages, $skip, and $others. The lists refer to the words by number.
read_words() {
  at=0 others= patterns= for_list= skip= flag= is_past= is_rest= is_unknown=
  for word in $GOFLAGS; do
    case $word in -skip=* | --skip=*) skip=${word#*=} ;; esac
  done
  for word; do
    at=$((at + 1)) && kept=" \"\${$at}\""
    if [ -n "$is_rest" ]; then
      case $word in -test.run* | --test.run* | -test.skip* | --test.skip*) return 1 ;; esac
    elif [ -n "$flag" ] || [ "${word#-}" != "$word" ]; then
      if [ -n "$flag" ]; then
        name=$flag value=$word flag=
      else
        name=${word#-} && name=${name#-} && name=${name#test.} && name=${name%%=*} value=${word#*=}
        case $name in
          asmflags | benchtime | *profile | *profilerate | *profilefraction | buildmode | compiler | count | covermode | \
            coverpkg | cpu | exec | fuzz*time | gccgoflags | gcflags | installsuffix | ldflags | mod | modfile | \
            outputdir | overlay | p | parallel | pgo | pkgdir | shuffle | skip | tags | timeout | toolexec | trace | vet)
            [ "$value" != "$word" ] || flag=$name
            ;;
          a | artifacts | asan | benchmem | buildvcs | cover | failfast | fullpath | json | linkshared | modcacherw | \
            msan | race | short | trimpath | v | work | x) ;;
          *) is_unknown=1 ;;
        esac
      fi
      case $name in
        bench | c | fuzz | list | n | o) return 1 ;;
        args) is_rest=1 ;;
        skip) skip=$value kept= ;;
        asan | mod | modfile | msan | overlay | race | tags) for_list=$for_list$kept ;;
      esac
      [ -z "$patterns" ] || is_past=1
    elif [ -z "$is_past" ]; then
      case $is_unknown:$word in 1:* | *.go) return 1 ;; esac
      patterns=$patterns$kept kept=
    fi
    others=$others$kept
  done
}

# The packages come first: after a flag of the tests' own, go takes no more.
run_group() {
  eval "go test \${by:+\"-run=\$by\"} \${without:+\"-skip=\$without\"} \$chosen $others" < /dev/null
}

run_groups() {
  read_words "$@"
  worst=0 has_run=
  while read -r wanted unwanted packages; do
    chosen= by=$pattern without=$skip
    for package in $packages; do
      case "$newline$listed$newline" in *"$newline$package$newline"*) chosen="$chosen $package" ;; esac
    done
    if [ "$wanted" != - ]; then
      if [ -z "$pattern" ]; then by=$wanted; else without=$unwanted${skip:+|$skip}; fi
    fi
    [ -z "$chosen" ] || { has_run=1 && run_group "$@" || worst=$?; }
  done < "$BONDSMITH_SHIMS/groups"
  [ -z "$has_run" ] || return $worst
  # What follows in the command may need a report or a coverage profile, so one package runs, with no test.
  chosen=${listed%%"$newline"*} by='^$' without=
  run_group "$@"
}

can_narrow() {
  read_words "$@" || return
  listed=$(eval "go list -e -find -f '{{if .Dir}}{{.ImportPath}}{{else}}?{{end}}' $for_list $patterns" 2> /dev/null)
  case $?$listed in 0 | [!0]* | *'?'* | 0_/*) return 1 ;; esac
  # The command's own -run leaves only -skip to narrow by, which came with Go 1.20.
  [ -z "$pattern" ] || go help testflag | grep -q -e '-skip '
}

newline='
'
if can_narrow "$@"; then
  run_tests() { run_groups "$@"; }
  echo part >> "$BONDSMITH_NOTES"
fi
