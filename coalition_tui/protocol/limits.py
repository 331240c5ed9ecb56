"""Every limit that a caller can run into."""

KIB = 1024
MIB = 1024 * KIB

MESSAGE_BYTES = 64 * KIB
BODY_BYTES = MIB
NESTING = 32
NAME = 80
STATUS = 200
TOPIC = 4000
QUERY = 500
PAGE = 50
PAGE_MAX = 200
AGENT_PAGE_BYTES = 32_000
MEMBERS = 500
CLAIMS = 500
CONNECTIONS = 16
INVITATION_HOURS = 24 * 30
WAIT_SECONDS = 50
WRITES_PER_SECOND = 50
BURST_SECONDS = 10
VAULT_FILE_BYTES = 2 * MIB
THEME_BYTES = 64 * KIB
CALENDAR_BYTES = 32 * MIB

# The largest whole number that JSON readers in every language keep exact.
SEQ_MAX = 2**53 - 1

# Reports of an agent's own work.
REPORTS_AT_ONCE = 500
REPORTS_PER_SECOND = 200
OPEN_CALLS = 200
LEASE_SECONDS = 8
"""A call that is reported with no runner fails if nothing is heard of it for this long."""
REPORTED_NAME = 64
REPORTED_ARGUMENTS = 16
TITLE = 300
TEXT_PIECE = 4000
"""A streaming answer is reported in pieces of at most this many characters."""
WHOLE_PART_BYTES = 96 * KIB
"""For each of a call's arguments, result and diffs, and for one piece of text."""
REQUEST_BYTES = 256 * KIB
ATTACHMENT_BYTES = 10 * MIB
ATTACHMENTS = 10
UPLOAD_PIECE_BYTES = 480 * KIB
KEPT_BYTES = 32 * MIB
KEPT_ENTRIES = 10_000
KEPT_DAYS = 14
WORDINGS_KEPT = 100
PROMPT_CHARACTERS = 100_000
EVENTS_IN_A_PIECE = 10_000
