"""Work that chains several stages."""
