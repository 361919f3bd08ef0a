"""Creates Features, and carries out their effects."""
