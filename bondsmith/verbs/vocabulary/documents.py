"""Verbs about documents, files and the Task."""

from typing import Any

from bondsmith.base.text import counted
from bondsmith.facts.needs import Document, Documents, Facts, Need, Needs, RepoFile
from bondsmith.verbs.rules.markdown import section
from bondsmith.verbs.verb import FeatureVerb, Param, Verb
from bondsmith.verbs.verdict import Verdict

IN_REPO = "repo:"


class NonEmpty(Verb):
    """The document holds more than white space. `repo:PATH` is about a file in `HEAD`."""

    name = "non_empty"
    params = (Param.FILE,)

    @classmethod
    def each_repo(cls, args: tuple[str, ...]) -> bool:
        return args[0].startswith(IN_REPO)

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        return f"text in {args[0]}"

    @property
    def file(self) -> Need[Any]:
        if self.each_repo(self.args):
            return RepoFile(self.repo_name, self.commits.head, self.args[0].removeprefix(IN_REPO).strip())
        return Document(self.args[0])

    def needs(self) -> Needs:
        return (self.file,)

    def judge(self, facts: Facts) -> Verdict:
        content = facts[self.file]
        text = (content.decode("utf-8-sig", "replace") if isinstance(content, bytes) else content).strip()
        found = counted(len(text), "character") if text else "nothing but white space"
        return Verdict(holds=bool(text), required=self.requirement(self.args), found=found)


class HasDocument(FeatureVerb):
    """A document that matches this glob holds text. Absence is an answer here, as `when` and `unless` need."""

    name = "has_document"
    params = (Param.DOCUMENT,)

    def needs(self) -> Needs:
        return (Documents(self.args[0]),)

    def judge(self, facts: Facts) -> Verdict:
        there = any(text.strip() for text in facts[Documents(self.args[0])].values())
        return Verdict(holds=there, required=f"text in {self.args[0]}", found="it has text" if there else "none")


class TaskKind(FeatureVerb):
    """The Task is of this kind."""

    name = "task_kind"
    params = (Param.KIND,)
    known_before_work = True

    def judge(self, facts: Facts) -> Verdict:
        return Verdict(holds=self.scope.kind == self.args[0], required=self.args[0], found=self.scope.kind)


class HasSection(FeatureVerb):
    """The Markdown document has text under a heading, below the top level, with these words in it."""

    name = "has_section"
    params = (Param.DOCUMENT, Param.TEXT)

    def needs(self) -> Needs:
        return (Document(self.args[0]),)

    def judge(self, facts: Facts) -> Verdict:
        text = section(facts[Document(self.args[0])], self.args[1])
        found = f"{len(text):,} characters" if text else "none"
        return Verdict(holds=bool(text), required=f'text under "## {self.args[1]}"', found=found)
