"""The lines of a Gate's script that gather a glob of JUnit files into one report.

Only what the command itself wrote may count. So the files that match are set aside before it starts, and put back once
its own have been taken away. The tree is then as it was, and a build tool cannot take the tests to be up to date.
"""

import re
import shlex
from itertools import takewhile

FILE_MARK = b"\x1c"  # on both sides of the name of each file, before its content. XML cannot hold it.
_WILDCARDS = {"**/": "([^/]+/)*", "*": "[^/]*", "?": "[^/]"}
_SET_ASIDE = """\
report_files() {{
  find {folder}/ \\( -name .git -o -name node_modules \\) -prune -o -type f -name '*.xml' -print 2> /dev/null |
    tr -s / | grep -aEx -e {pattern} | LC_ALL=C sort
}}
mkdir "$BONDSMITH_SHIMS/aside" && report_files > "$BONDSMITH_SHIMS/aside/list"
number=0
while IFS= read -r file; do
  number=$((number + 1))
  mv "$file" "$BONDSMITH_SHIMS/aside/$number" || exit 126
done < "$BONDSMITH_SHIMS/aside/list\""""
_MARK = f"\\{ord(FILE_MARK):03o}"
GATHER = f"""\
report_files | while IFS= read -r file; do
  printf '{_MARK}%s{_MARK}' "${{file#./}}" && cat "$file" && rm -f "$file"
done > "$BONDSMITH_REPORT"
number=0
while IFS= read -r file; do
  number=$((number + 1))
  mkdir -p "${{file%/*}}" && mv "$BONDSMITH_SHIMS/aside/$number" "$file"
done < "$BONDSMITH_SHIMS/aside/list\""""


def set_aside(glob: str) -> str:
    """The lines to run before the command, in its folder. `GATHER` follows it."""
    fixed = takewhile(lambda part: not re.search(r"[*?]", part), glob.split("/")[:-1])
    pattern = re.sub(r"\*\*/|[*?.^$+(){}|\[]", lambda found: _WILDCARDS.get(found[0], f"\\{found[0]}"), f"./{glob}")
    return _SET_ASIDE.format(folder=shlex.quote("/".join([".", *fixed])), pattern=shlex.quote(pattern))
