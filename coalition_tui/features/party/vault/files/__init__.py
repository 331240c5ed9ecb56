"""The formats of the vault's files."""
