"""The Steward: it stops credentials, contact details and private words before they reach a room."""
