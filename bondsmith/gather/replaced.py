"""Guesses which changed functions a change's tests put something in the place of. Only a run can tell that they do."""

import re
from collections.abc import Container, Sequence
from pathlib import PurePosixPath

from bondsmith.gather.changed_code import Code
from bondsmith.gather.changed_lines import lines_changed
from bondsmith.gather.split import Split

_REPLACES = re.compile(r"(?i)patch|mock|spy|stub|setattr|defineProperty|sys\.modules|require\.cache")


def replaced_by_tests(split: Split, functions: Sequence[Code], but: Container[tuple[str, int]] = ()) -> list[Code]:
    """Reads the lines that the change adds on the tests' side, `but` for some, each given by its file and number."""
    lines = []
    for path in (path for path in split.changed_tests if path in split.new):
        own = split.new.text(path).split("\n")
        lines += [own[at - 1] for at in sorted(lines_changed(split, path).added) if (path, at) not in but]
    text = "\n".join(line for line in lines if not re.match(r"\s*(import|from|use)\b", line))
    words, assigned = set(re.findall(r"[\w$]+", text)), set(re.findall(r"([\w$]+)['\"\]]*\s*=(?!=)", text))
    named = words if _REPLACES.search(text) else assigned
    modules = set(re.findall(r"(?:[mM]ock\w*\(|modules\[)\W+(?:[\w@.-]*[/.])*?([\w-]+)(?:\.\w?[jt]sx?)?['\"]", text))
    return [code for code in functions if code.title in named or PurePosixPath(code.source.path).stem in modules]
