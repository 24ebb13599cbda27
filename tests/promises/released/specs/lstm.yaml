# A two-layer LSTM language model for WikiText-2 (PyTorch's word_language_model example): 13,987,678 parameters.
# It reads a text of any length, one token at a time, and predicts the next word.
name: lstm

dims:
  batch: 1..256
  seq: 1..
  layers: 2
  hidden: 200
  vocab: 33278

inputs:
  ids: {shape: [seq, batch], dtype: i64, values: 0..33277}

params:  # every step shares them, so the cells do not make their own
  word_table: [vocab, hidden]
  w: [layers, 2, 4 * hidden, hidden]
  b: [layers, 2, 4 * hidden]

blocks:
  step:
    args: [h, c, words]
    index: t
    graph:
      h0, c0: lstm_cell(words[t], h[0], c[0], w[0, 0], w[0, 1], b[0, 0], b[0, 1])
      h1, c1: lstm_cell(h0, h[1], c[1], w[1, 0], w[1, 1], b[1, 0], b[1, 1])
      next_h: stack([h0, h1])
      next_c: stack([c0, c1])
    returns: [next_h, next_c]

graph:
  start: zeros([layers, batch, hidden])
  h, c: repeat(step, seq, start, start, embedding(word_table, ids))
  logits: linear(h[-1], out=vocab)

outputs:
  h: [layers, batch, hidden]
  logits: [batch, vocab]
