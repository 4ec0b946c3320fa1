"""Work that was stopped, or is done already, is not done again."""
