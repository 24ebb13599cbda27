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
  dense:
    args: [x, width]
    graph:
      y: linear(x, param([width, x.shape[-1]]), param([width]))
    returns: y

  norm:
    args: [x]
    graph:
      y: layer_norm(x, param([hidden]), param([hidden]))
    returns: y

  layer:
    args: [x, mask]
    graph:
      mixed: multi_head_attention(dense(x, hidden), dense(x, hidden), dense(x, hidden), heads, mask)
      h: norm(x + dense(mixed, hidden))
      y: norm(h + dense(gelu(dense(h, 4 * hidden)), hidden))
    returns: y

graph:
  positions: embedding(position_table, arange(seq))
  embedded: norm(embedding(word_table, ids) + embedding(segment_table, segments) + positions)
  encoded: repeat(layer, 12, embedded, attended[:, None, None, :])
  pooled: tanh(dense(encoded[:, 0], hidden))

outputs:
  encoded: [batch, seq, hidden]
  pooled: [batch, hidden]
