"""Bodies that are made of other bodies: the stages of a pipeline, and a model that is called in a loop."""
