"""The files of labelling tools: one module a format, with its reader beside its writer."""
