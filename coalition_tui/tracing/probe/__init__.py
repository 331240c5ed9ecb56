"""What runs inside a program under `watch`, and tells of its calls as they start and end.

The program may have no Coalition, and any Python from 3.9. So this package uses the standard library alone, imports
its own modules relatively, and lets no error of its own reach the program.
"""

SOCKET_VARIABLE = "COALITION_WATCH"
ENDPOINT_VARIABLE = "COALITION_WATCH_ENDPOINT"
CLIENT = "client"
"""The source of a span that comes from the plain use of a model's client."""
OPENTELEMETRY = "opentelemetry "
"""How the source of a span begins that the program made itself."""
