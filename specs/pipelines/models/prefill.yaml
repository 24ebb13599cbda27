# The first call of decoder.yaml as a model of its own, which takes no cache.
dims: {batch: 1.., seq: 1..1024}
inputs:
  ids: {shape: [batch, seq], dtype: i64, values: 0..999}
params: {words: [1000, 64], places: [1024, 64]}
graph:
  present: embedding(words, ids) + embedding(places, arange(seq))
  logits: softmax(present @ present.mT, axis=-1) @ present @ words.T
outputs: [logits, present]
