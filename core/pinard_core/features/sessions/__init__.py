"""A session's life: making, holding, handing off, killing and restoring it."""
