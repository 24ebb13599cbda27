# BERT-base, uncased, with its pooler and no task head (Hugging Face's BertModel): 109,482,240 parameters.
name: bert-base

dims:
  batch: 1..256
  seq: 1..512
  hidden: 768
  heads: 12
  vocab: 30522

inputs:
  ids: {shape: [batch, seq], dtype: i64, values: 0..30521}
  segments: {shape: [batch, seq], dtype: i64, values: 0..1}
  attended: {shape: [batch, seq], dtype: bool}

params:
  word_table: [vocab, hidden]
  position_table: [512, hidden]
  segment_table: [2, hidden]

blocks:
  layer:
    args: [x, mask]
    graph:
      q, k, v: chunk(linear(x, out=3 * hidden), 3, axis=-1)
      mixed: multi_head_attention(q, k, v, heads, mask)
      h: layer_norm(x + linear(mixed, out=hidden), affine=True)
      y: layer_norm(h + linear(gelu(linear(h, out=4 * hidden)), out=hidden), affine=True)
    returns: y

graph:
  positions: embedding(position_table, arange(seq))
  tokens: embedding(word_table, ids) + embedding(segment_table, segments)
  embedded: layer_norm(tokens + positions, affine=True)
  encoded: repeat(layer, 12, embedded, attended[:, None, None, :])
  pooled: tanh(linear(encoded[:, 0], out=hidden))

outputs:
  encoded: [batch, seq, hidden]
  pooled: [batch, hidden]
