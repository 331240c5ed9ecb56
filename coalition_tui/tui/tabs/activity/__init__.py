"""The Activity tab: every call, and the detail of one."""
