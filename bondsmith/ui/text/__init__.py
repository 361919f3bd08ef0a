"""Prepares logs, colours, diffs and Markdown for a page. Whoever wrote the text, it never becomes markup."""
