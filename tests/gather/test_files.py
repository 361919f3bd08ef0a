from types import SimpleNamespace

import pytest

from bondsmith.base.files import remove
from bondsmith.facts.needs import ChangedFiles, Document, Documents, IsAncestor, MissingFact, RepoFile, Uncommitted
from bondsmith.gather import files
from bondsmith.home.paths import DocumentFolder, FeatureFolder
from tests.support.repos import commit, write

pytestmark = pytest.mark.anyio


async def test_facts_about_commits(clone, store, base):
    sources = SimpleNamespace(stores={"shop": store}, clones={"shop": clone.path}, checked_out={})
    commit(clone.path, {"a.txt": None, "c.txt": "a\n"})
    tip = await clone.collect()
    write(clone.path, {"scratch": "", "c.txt": "edited"})
    assert files.repo_file(RepoFile("shop", tip, "c.txt"), sources) == b"a\n"
    assert files.changed_files(ChangedFiles("shop", base, tip), sources) == ("a.txt", "c.txt")
    assert await files.is_ancestor(IsAncestor("shop", base, tip), sources)
    assert await files.uncommitted(Uncommitted("shop", tip), sources) == ("c.txt",)
    with pytest.raises(MissingFact, match=r"no file a\.txt"):
        files.repo_file(RepoFile("shop", tip, "a.txt"), sources)
    with pytest.raises(MissingFact, match="no commit 1111"):
        await files.is_ancestor(IsAncestor("shop", "1" * 40, "1" * 40), sources)
    remove(clone.path)
    with pytest.raises(MissingFact, match="deleted"):
        await files.uncommitted(Uncommitted("shop", tip), sources)


async def test_facts_about_documents(tmp_path):
    sources = SimpleNamespace(documents=DocumentFolder(FeatureFolder(tmp_path), "t1"))
    write(
        tmp_path / "docs", {"b.md": "the Feature's", "a.md": "é\r\n".encode("utf-16"), "c.png": b"\x89PNG\r\n\x1a\n\0"}
    )
    write(tmp_path / "task-docs/t1", {"b.md": "the Task's"})
    found = files.documents(Documents("*.md"), sources)
    assert list(found.items()) == [("a.md", "é\n"), ("b.md", "the Task's")]
    for name, reason in (("d.md", "was not written"), ("c.png", "save it as UTF-8")):
        with pytest.raises(MissingFact, match=reason):
            files.document(Document(name), sources)
