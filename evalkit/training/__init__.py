"""Trains systems and keeps their models: the trainer, the store, the registry and plug-ins."""
