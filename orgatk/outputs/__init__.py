"""Files that are written whole, and known for orgatk's own."""
