"""The names that `import orgatk` offers: arrays in, and arrays out."""
