"""Pictures for inference and training alike. Only `files` and `disk_cache` need the extras."""
