"""Each scenario's steps, approvals and effects."""
