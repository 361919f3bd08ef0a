"""The code that runs on a host, this machine or another.

It is sent to a remote host as source. So it imports only the standard library and itself, and runs on Python 3.9.
"""
