"""Whether the cannot-links can be kept at all, which is graph colouring."""
