"""Finds, by reading source alone, where a change asks whether it is tested, leaves a stub, or equals any value.

A `Reader` (`port`) is one file, and each language has its own. It spells an expression with each name replaced by what
it is bound to, so that one pattern fits every alias. `questions` and `messages` hold the rules that all languages
share, and `marks` those about comments. `change` reads both versions of each changed file, and keeps what is new.
A rule holds only what is nearly always a shortcut: where honest code looks the same, there is none.
"""
