"""Which of a Feature's repos use which others, and so in what order they are released."""

from collections.abc import Callable, Iterable, Mapping

from bondsmith.facts.scope import Repo


def reached(start: str, direct: Callable[[str], Iterable[str]]) -> list[str]:
    """Lists all that `start` leads to, each after those that it leads to itself. A cycle ends where it closes."""
    seen, ordered = {start}, []

    def visit(name: str) -> None:
        for each in direct(name):
            if each not in seen:
                seen.add(each)
                visit(each)
                ordered.append(each)

    visit(start)
    return ordered


def libraries_of(repos: Mapping[str, Repo], consumer: str) -> list[str]:
    """Lists the repos that a repo uses, also by way of another."""
    return reached(consumer, lambda name: (each for each in repos[name].uses if each in repos))


def released_before(repos: Mapping[str, Repo]) -> dict[str, set[str]]:
    """Returns, for each repo, those that have to be released before it. There is no cycle among them.

    Where manifests show one, what only tests need gives way first, and then what the earlier repo needs.
    """
    direct: dict[str, set[str]] = {name: set() for name in repos}

    def firmness(pair: tuple[str, str]) -> int:
        consumer, library = pair
        return 0 if library in repos[consumer].config.uses else 1 if repos[consumer].depends[library] == "code" else 2

    pairs = [(name, each) for name in reversed(list(repos)) for each in repos[name].uses if each in repos]
    for consumer, library in sorted(pairs, key=firmness):
        if consumer not in (library, *reached(library, direct.__getitem__)):
            direct[consumer].add(library)
    return {name: set(reached(name, direct.__getitem__)) for name in repos}
