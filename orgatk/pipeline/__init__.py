"""The work of each command as a function, from files to files.

Inputs are checked before torch is imported, so that a mistake is reported at once.
"""
