"""The pages. Each is a function from a `PageRequest` to a `Page`, which names a template and holds its values.

The pages of one Feature start from a `FeatureView`. They run on a thread, so they may read files.
"""
