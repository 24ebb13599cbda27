"""`hf:NAME`: a model of the transformers library, built from its published configuration alone."""
