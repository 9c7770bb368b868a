"""Pictures for inference and training alike. Each module imports only the extras it needs."""
