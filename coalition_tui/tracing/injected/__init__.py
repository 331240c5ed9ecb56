"""The folder that `watch` puts on a program's PYTHONPATH. Anything in it could hide one of the program's modules."""
