# Stands before cargo where libraries are patched in. A patch rewrites Cargo.lock, which is put back afterwards.
here=${0%/*}
PATH=${PATH%%"$here":*}${PATH#*"$here":}
manifest= is_manifest=
for word; do
  shift
  [ -z "$is_manifest" ] || manifest=$word is_manifest=
  case $word in
    --locked) continue ;;
    --frozen) word=--offline ;;
    --manifest-path) is_manifest=1 ;;
    --manifest-path=*) manifest=${word#*=} ;;
  esac
  set -- "$@" "$word"
done
manifest=$(cargo locate-project --workspace --message-format plain ${manifest:+--manifest-path "$manifest"} 2> /dev/null) ||
  exec cargo "$@"

lock=${manifest%/*}/Cargo.lock
before=$(mktemp) || exit
[ ! -f "$lock" ] || cat "$lock" > "$before"
put_back() {
  if [ -s "$before" ]; then cmp -s "$before" "$lock" || cat "$before" > "$lock"; else rm -f "$lock"; fi
  rm -f "$before"
}
trap put_back EXIT
trap 'exit 143' HUP INT TERM
cargo "$@"
status=$?
case $lock in "$(cd "$here/$way" && pwd -P)"/*)
  # A package from a registry or from git has its source on the second line after its name.
  if ! cmp -s "$before" "$lock" && grep -sE -A2 "^name = \"($libraries)\"" "$lock" | grep -q '^source = '; then
    echo "[bondsmith] cargo took a published copy of $libraries: have every crate ask for a version like the tree's" >&2
    exit 126
  fi ;;
esac
exit $status
