# One layer of attention with a cache. It has learned positions for 1,024 tokens, and
# leaves it to its callers to stay within those, so by itself it is refuted.
dims: {batch: 1.., seq: 1.., past: 0..}
inputs:
  ids: {shape: [batch, seq], dtype: i64, values: 0..999}
  cache: [batch, past, 64]
params: {words: [1000, 64], places: [1024, 64]}
graph:
  x: embedding(words, ids) + embedding(places, arange(past, past + seq))
  present: concat([cache, x], axis=1)
  logits: softmax(x @ present.mT, axis=-1) @ present @ words.T
outputs: [logits, present]
