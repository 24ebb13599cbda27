# Fault: inputs are cut to the 514 rows of the position table, but RoBERTa's positions start at 2.
name: roberta-positions

dims:
  batch: 1..256
  seq: 1..514
  hidden: 768

inputs:
  ids: {shape: [batch, seq], dtype: i64, values: 0..50264}

params:
  word_table: [50265, hidden]
  position_table: [514, hidden]

graph:
  position_ids: arange(seq) + 2
  positions: embedding(position_table, position_ids)
  embedded: layer_norm(embedding(word_table, ids) + positions)

outputs:
  embedded: [batch, seq, hidden]
