"""Findings, Review units and scopes for the tests of review and learning."""

import json
from fnmatch import fnmatchcase

from bondsmith.config.repo import RepoConfig
from bondsmith.facts.needs import Document, Documents, Facts, Missing
from bondsmith.facts.scope import Commits, Decision, Repo, Scope
from bondsmith.facts.tasks import Task
from bondsmith.verbs.conditions import judge, needs

CONFIG = RepoConfig(gates={"test": {"run": "true"}})


def finding(id="f1", type="style", severity="low", **more):
    return {"id": id, "type": type, "severity": severity, "file": "shop/cart.py", "problem": f"About {id}.", **more}


def report(*findings):
    return json.dumps({"findings": findings})


def unit(id, findings, decision="ask", rule=None):
    return {"id": id, "findings": findings.split(), "decision": decision, "rule": rule}


def units(*each):
    return json.dumps({"units": each})


def rule(id, then, **when):
    return {"id": id, "when": when, "then": then}


def scope_of(rules=(), repos=("shop",), task="t1", **more):
    pinned = {"base_branch": "main", "config": CONFIG, "config_source": "test", "triage": json.dumps(rules)}
    return Scope(
        feature="login",
        repos={name: Repo(name=name, origin=f"/repos/{name}", **pinned) for name in repos},
        commits={name: Commits(base="a" * 40, head="b" * 40, start="b" * 40) for name in repos},
        task=Task(id=task, goal="Do it.") if task else None,
        **more,
    )


def verdict_on(condition, documents, scope, other_facts=None):
    """Judges with only the Facts that the verb asks for, as the Driver does."""

    def fact(need):
        if isinstance(need, Document):
            return documents.get(need.name, Missing(f"{need.name} was not written"))
        if isinstance(need, Documents):
            return {name: text for name, text in sorted(documents.items()) if fnmatchcase(name, need.pattern)}
        return other_facts[need]

    return judge(condition, scope, Facts({need: fact(need) for need in needs([condition], scope)}))


def answered(scope, question, answer, reason=""):
    decision = Decision(answer=answer, digest=question.digest, reason=reason)
    return scope.but(decisions={**scope.decisions, question.id: decision})
