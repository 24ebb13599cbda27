# Whisper base, multilingual, with a head tied to the token table: 72,593,920 parameters, counting the
# encoder's fixed sinusoids as Hugging Face does. Audio may be shorter than the usual 3000 frames (30 s).
name: whisper-base

dims:
  batch: 1..64
  frames: 1..3000
  seq: 1..448
  mels: 80
  hidden: 512
  heads: 8
  vocab: 51865

inputs:
  spectrogram: [batch, mels, frames]
  ids: {shape: [batch, seq], dtype: i64, values: 0..51864}

params:
  audio_positions: [1500, hidden]
  text_positions: [448, hidden]
  token_table: [vocab, hidden]

blocks:
  attend:
    args: [x, source, mask]
    graph:
      q: linear(x, out=hidden)
      k: linear(source, out=hidden, bias=False)
      v: linear(source, out=hidden)
      y: linear(multi_head_attention(q, k, v, heads, mask), out=hidden)
    returns: y

  feed_forward:
    args: [x]
    graph:
      y: x + linear(gelu(linear(layer_norm(x, affine=True), out=4 * hidden)), out=hidden)
    returns: y

  encoder_layer:
    args: [x]
    graph:
      normed: layer_norm(x, affine=True)
      y: feed_forward(x + attend(normed, normed, None))
    returns: y

  decoder_layer:
    args: [x, memory, mask]
    graph:
      normed: layer_norm(x, affine=True)
      h: x + attend(normed, normed, mask)
      y: feed_forward(h + attend(layer_norm(h, affine=True), memory, None))
    returns: y

graph:
  widened: gelu(conv1d(spectrogram, out=hidden, kernel=3, padding=1))
  halved: gelu(conv1d(widened, out=hidden, kernel=3, stride=2, padding=1))
  audio: halved.transpose(1, 2) + audio_positions[:halved.shape[2]]
  encoded: layer_norm(repeat(encoder_layer, 6, audio), affine=True)
  text: embedding(token_table, ids) + text_positions[:seq]
  decoded: layer_norm(repeat(decoder_layer, 6, text, encoded, tril(ones([seq, seq], bool))), affine=True)
  logits: linear(decoded, token_table)

outputs:
  encoded: [batch, ceildiv(frames, 2), hidden]
  logits: [batch, seq, vocab]
