"""Pictures of a trace. They need no model and no page, so a stored trace draws as well as a fresh one."""
