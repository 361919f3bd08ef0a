"""A proof that travels: an in-toto Statement, its signature, and running it again."""
