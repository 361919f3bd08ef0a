"""Verbs about documents, files and the Task."""

from typing import Any

from bondsmith.base.errors import BadInput
from bondsmith.base.text import both_ends, counted
from bondsmith.facts.needs import Document, Documents, Facts, MissingFact, Need, Needs, RepoFile
from bondsmith.facts.scope import Question, digest_of
from bondsmith.verbs.rules.markdown import section
from bondsmith.verbs.verb import FeatureVerb, Param, Verb, once_answered
from bondsmith.verbs.verdict import Verdict

IN_REPO = "repo:"
MAX_SHOWN = 20_000  # characters of a document that is to be approved


class FileVerb(Verb):
    """A verb about a document, or with `repo:PATH` about a file in `HEAD`."""

    @classmethod
    def each_repo(cls, args: tuple[str, ...]) -> bool:
        return args[0].startswith(IN_REPO)

    @property
    def file(self) -> Need[Any]:
        if self.each_repo(self.args):
            return RepoFile(self.repo_name, self.commits.head, self.args[0].removeprefix(IN_REPO).strip())
        return Document(self.args[0])

    def needs(self) -> Needs:
        return (self.file,)

    def text(self, facts: Facts) -> str:
        content = facts[self.file]
        return content.decode("utf-8-sig", "replace") if isinstance(content, bytes) else str(content)


class NonEmpty(FileVerb):
    """The document holds more than white space. `repo:PATH` is about a file in `HEAD`."""

    name = "non_empty"
    params = (Param.FILE,)

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        return f"text in {args[0]}"

    def judge(self, facts: Facts) -> Verdict:
        text = self.text(facts).strip()
        found = counted(len(text), "character") if text else "nothing but white space"
        return Verdict(holds=bool(text), required=self.requirement(self.args), found=found)


class Contains(FileVerb):
    """The document has this text, letter for letter. `repo:PATH` is about a file in `HEAD`."""

    name = "contains"
    params = (Param.FILE, Param.TEXT)

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        return f"{args[1]!r} in {args[0]}"

    def judge(self, facts: Facts) -> Verdict:
        before, there, _ = self.text(facts).partition(self.args[1])
        found = f"on line {before.count(chr(10)) + 1}" if there else "it is not there"
        return Verdict(holds=bool(there), required=self.requirement(self.args), found=found)


class InRepo(FeatureVerb):
    """`HEAD` has the document's text at this path. Outside a Task, that is in the Feature's first repo."""

    name = "in_repo"
    params = (Param.DOCUMENT, Param.PATH)

    @classmethod
    def check(cls, args: tuple[str, ...]) -> None:
        if "\\" in args[1] or any(part.casefold() in ("", ".", "..", ".git", "~") for part in args[1].split("/")):
            raise BadInput(f"{args[1]!r} is no file of a repo", fix="write a path from its root, such as docs/spec.md")

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        return f"the text of {args[0]} at {args[1]}"

    @property
    def file(self) -> RepoFile:
        return RepoFile(self.repo_name, self.commits.head, self.args[1])

    def needs(self) -> Needs:
        return Document(self.args[0]), self.file

    def judge(self, facts: Facts) -> Verdict:
        committed = facts[self.file].decode("utf-8-sig", "replace")
        holds = committed.splitlines() == facts[Document(self.args[0])].splitlines()
        return Verdict(holds=holds, required=self.requirement(self.args), found="the same" if holds else "another text")


class Approved(FeatureVerb):
    """The user has accepted the document as it now reads. The Step waits until then, and fails if they do not."""

    name = "approved"
    params = (Param.DOCUMENT,)

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        return f"the user's word on {args[0]}"

    def needs(self) -> Needs:
        return (Document(self.args[0]),)

    def judge(self, facts: Facts) -> Verdict:
        name, text, required = self.args[0], facts[Document(self.args[0])], self.requirement(self.args)
        if not text.strip():
            raise MissingFact(f"{name} is empty")
        asked, digest = self.scope.question_id(name), digest_of(text.splitlines())
        decision, shown = self.scope.decision(asked, digest), both_ends(text, MAX_SHOWN)
        question = Question(id=asked, summary=f"Approve {name}", digest=digest, open=not decision, detail=shown)
        if not decision or decision.answer == "accept":
            return once_answered([question], required, "accepted")
        said = f"the user {'rejected' if decision.answer == 'reject' else 'wants a change to'} {name}"
        found = said + (f": {decision.reason}" if decision.reason else "")
        return Verdict(holds=False, required=required, found=found, questions=(question,)).because("other", found)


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
