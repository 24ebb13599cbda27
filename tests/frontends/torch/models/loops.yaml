# Loops over a size. Where `b` is wide, only induction gives an answer.
sum_of_columns: &wide
  dims: {a: [1, 3], b: [1, 100000]}
  forward: |
    total = 0
    for t in range(b):
        total = total + x[:, t]
    return total
one_too_far: {<<: *wide, forward: "for t in range(b):\n    y = x[:, t + 1 if b > 6 else t]\nreturn y"}
growing: {<<: *wide, forward: "y = x[:, :0]\nfor t in range(b):\n    y = torch.cat([y, x[:, t:t + 1]], 1)\nreturn y"}
stacked: {<<: *wide, forward: "ys = []\nfor t in range(b):\n    ys.append(x[:, t])\nreturn torch.stack(ys, 1)"}
added_to_a_list: {<<: *wide, forward: "ys = []\nfor t in range(b):\n    ys += [x[:, t]]\nreturn torch.stack(ys, 1)"}
comprehension: {<<: *wide, forward: "return torch.stack([x[:, t] * 2 for t in range(b)], 1)"}
sum_of_a_generator: {<<: *wide, forward: "return sum(x[:, t] for t in range(b))"}
chunks: {<<: *wide, forward: "ys = []\nfor t in range(0, b, 4):\n    ys.append(x[:, t:t + 4].relu())\nreturn torch.cat(ys, 1)"}
split: {<<: *wide, forward: "ys = []\nfor part in x.split(4, 1):\n    ys.append(part.sum(1))\nreturn torch.stack(ys)"}
split_in_a_comprehension: {<<: *wide, forward: "return torch.cat([part.relu() for part in x.split(4, 1)], 1)"}
rows: {<<: *wide, forward: "for n, row in enumerate(x.t()):\n    y = row * n\nreturn y, zeros(n)"}
zipped: {<<: *wide, forward: "n = 0\nfor p, q in zip(x.t(), x.t()[1:]):\n    n += 2\nreturn zeros(n)"}
backwards: {<<: *wide, forward: "ys = []\nfor t in reversed(range(b)):\n    ys.append(x[:, t])\nreturn torch.stack(ys[::-1])"}
filled: {<<: *wide, forward: "y = zeros(a, 9)\nfor t in range(b):\n    y[:, t] = x[:, t]\nreturn y"}
counter: {dims: {a: [1, 3], b: [1, 40]}, forward: "t = 0\nwhile t < b:\n    y = x[:, t]\n    t += 2\nreturn y, zeros(t)"}
halving: {<<: *wide, forward: "while x.shape[1] > 1:\n    x = x[:, ::2]\nreturn x"}
nested: {<<: *wide, forward: "n = 0\nfor i in range(b):\n    for j in range(a):\n        y = x[j, i]\n        n += 1\nreturn zeros(n)"}
first_round_differs: {<<: *wide, forward: "h = None\nfor t in range(b):\n    h = x[:, t] if h is None else h + x[:, t]\nreturn h"}
float_that_decays: {<<: *wide, forward: "w, y = 1.0, x[:, 0]\nfor t in range(b):\n    y = y + w * x[:, t]\n    w *= 0.9\nreturn y"}
last_of_a_list: {<<: *wide, forward: "ys = [x[:, 0]]\nfor t in range(1, b):\n    ys.append(ys[-1] + x[:, t])\nreturn torch.stack(ys), zeros(len(ys))"}
gru_cell:
  <<: *wide
  init: self.cell = nn.GRUCell(1, 2)
  forward: "h, hs = None, []\nfor t in range(b):\n    h = self.cell(x[:, t, None], h)\n    hs.append(h)\nreturn torch.stack(hs)"
lstm_cell:
  <<: *wide
  init: self.cell = nn.LSTMCell(1, 2)
  forward: "h = c = zeros(a, 2)\nfor step in x.unbind(1):\n    h, c = self.cell(step[:, None], (h, c))\nreturn h, c"
state_in_an_attribute: {<<: *wide, forward: "self.h = x[:, 0]\nfor t in range(b):\n    self.h = self.h + x[:, t]\nreturn self.h"}
states_in_a_list: {<<: *wide, forward: "hs = [x[:, 0], x[0, :1]]\nfor t in range(b):\n    for n in range(2):\n        hs[n] = hs[n] * 2\nreturn hs"}
raises_in_a_late_round: {expect: loose, <<: *wide, forward: "for t in range(b):\n    assert t != 9\nreturn x"}
variable_set_in_a_late_round: |
  n = 1
  for t in range(b):
      if t == 7:
          n = 5
  return zeros(n)
shape_changes_in_a_late_round: |
  for t in range(b):
      if t == 7:
          x = x.t()
  return x
layout_changes_in_a_late_round: |
  y = zeros(3, 3) + x.sum()
  for t in range(b):
      if t == 7:
          y = y.t()
  return y.view(-1)
layout_alternates: |
  y = zeros(3, 3) + x.sum()
  for t in range(b):
      y = y.t()
  return y.view(-1)
gradient_comes_in_a_late_round:
  init: self.w = nn.Parameter(torch.ones(1))
  forward: |
    y = x * 1
    for t in range(b):
        if t == 7:
            y += self.w
    y.requires_grad = False
    return y
view_of_a_parameter:
  init: self.w = nn.Parameter(torch.ones(20))
  forward: |
    for t in range(b):
        y = self.w[t]
    return y.add_(1) if b > 3 else y
alias_leaves_the_loop: |
  index = torch.zeros(b, dtype=torch.long)
  for t in range(b):
      last = index[t:t + 1]
  last += 5
  return x[:, index]
index_counted_in_place: |
  index = torch.zeros(1, dtype=torch.long)
  for t in range(b):
      index += 1
  return zeros(9)[index]
items_of_a_list_are_expanded:
  expect: unknown
  forward: |
    ys = []
    for t in range(b):
        ys.append(x[:, t:t + 1].expand(a, 2))
    return ys[-1].view(-1)
list_with_two_names: |
  ys = others = []
  for t in range(b):
      ys.append(x[:, t])
  return torch.stack(others)
list_in_an_attribute: |
  ys = self.ys = []
  for t in range(b):
      ys.append(x[:, t])
  return torch.stack(self.ys)
list_of_the_caller:
  top: |
    def fill(ys, x):
        for t in range(x.shape[1]):
            ys.append(x[:, t])
  forward: |
    ys = []
    fill(ys, x)
    return zeros(len(ys))
list_is_returned: |
  ys = []
  for t in range(b):
      ys.append(x[:, t])
  return ys[0], ys.pop(), zeros(len(ys)), torch.hstack(ys + [x[0]])
list_of_numbers: |
  ns = []
  for t in range(b):
      ns.append(t)
  return zeros(sum(ns), len(ns))
triangle: |
  n = 0
  for t in range(b):
      n += t
  return zeros(n)
flag: |
  flag = False
  for t in range(b):
      flag = not flag
  return zeros(1 + flag)
break_and_else: |
  for t in range(b):
      if t * a > 8:
          break
  else:
      t = 0
  return zeros(t)
continues: |
  n = 0
  for t in range(b):
      if t % 3:
          continue
      n += 1
  return zeros(n)
returns: |
  for t in range(b):
      if t * t > b:
          return zeros(t)
  return x
empty_range: |
  for t in range(2, b):
      y = x[:, t]
  return y
empty_stack: return torch.stack([x[:, t] for t in range(b - 1)])
iterator: |
  columns = iter(x.t())
  next(columns)
  return zeros(sum(1 for _ in columns))
next_of_enumerate: |
  pairs = enumerate(x.t())
  next(pairs)
  return zeros(len(list(pairs)))
zip_is_used_up: |
  pairs, n = zip(range(b), range(b)), 0
  for _ in pairs:
      n += 1
  for _ in pairs:
      n += 1
  return zeros(n)
strict_zip: return zeros(len(list(zip(range(a), range(b), strict=True))))
range_as_a_value: |
  r = range(1, b, 2)
  assert r != range(1, 5, 2) and 9 not in r
  return zeros(len(r), r.stop, len(r[1:]), sum(r)), x[:, r], x[:, list(r)]
pieces_as_a_tuple: |
  parts = x.split(3, 1)
  return zeros(len(parts)), parts[-1], torch.cat(parts[::-1], 1), torch.cat(parts, 1), torch.hstack(parts), parts * 2
generator:
  top: |
    def windows(x):
        start = 0
        while start < x.shape[1]:
            yield x[:, start:start + 4]
            start += 4
  forward: return torch.stack(list(windows(x)))
generator_in_the_module:
  expect: unknown
  init: self.sizes = itertools.count(1)
  forward: |
    n = next(self.sizes)
    return zeros(n) if b > 3 else zeros(n + 1)
iterator_in_a_loop: |
  counter = itertools.count()
  for t in range(b):
      n = next(counter)
  return zeros(n)
counter_in_numpy: |
  counts = np.zeros(1, int)
  for t in range(b):
      counts[0] += 1
  return zeros(int(counts[0]))
counter_in_a_closure: |
  n = 0
  def tick():
      nonlocal n
      n += 1
  for t in range(b):
      tick()
  return zeros(n)
counter_in_a_class:
  top: "class Stats: calls = 0"
  forward: |
    for t in range(b):
        Stats.calls += 1
    return zeros(Stats.calls)
table_with_an_autograd_key: |
  table = {"autograd": 0}
  for t in range(b):
      table["autograd"] += 1
  return zeros(table["autograd"])
unsqueezed_in_place: |
  y = x * 1
  for t in range(b):
      y.t_()
  return y
recursion:
  top: |
    def tree(x):
        if x.shape[1] == 1:
            return x
        half = x.shape[1] // 2
        return tree(x[:, :half] + x[:, half:])
  forward: return tree(x)
itertools: return zeros(len(list(itertools.product(range(a), range(b)))), len(list(itertools.islice(range(9), b))))
while_whose_bound_shrinks: |
  t = 0
  while t < x.shape[1]:
      x = x[:, 1:]
      t += 1
  return x, zeros(t)
while_with_a_float_step: |
  t, n = 0, 0
  while t < b:
      n += 1
      t += 1.5
  return zeros(n)
while_that_never_starts: |
  t = 5
  while t < b:
      y = x[:, t]
      t += a
  return zeros(t)
list_emptied_in_the_loop: |
  ys = []
  for t in range(b):
      ys.append(x[:, t])
      if len(ys) == 4:
          ys = [x[:, 0]]
  return torch.stack(ys)
list_filled_now_and_then: |
  ys = [x[:, 0]]
  for t in range(b):
      if t % 3 == 2:
          ys.append(x[:, t])
  return torch.stack(ys)
list_filled_twice_a_round: {<<: *wide, forward: "ys = [x]\nfor t in range(b):\n    ys.append(x[:, :1])\n    ys.append(x[:, :1])\nreturn ys[0], ys[-1], zeros(len(ys))"}
growing_items: {<<: *wide, forward: "return torch.cat([x[:, :t] for t in range(b)], 1)"}
items_of_two_dtypes: return torch.stack([x[:, t] if t else x[:, t].long() for t in range(b)]).mean()
items_of_two_ranks: return torch.cat([x[:, t] if t < 9 else x[:, t, None] for t in range(b)])
items_are_indices: return zeros(9)[torch.stack([torch.tensor(t) for t in range(b)])]
filtered_comprehension: return torch.stack([x[:, t] for t in range(b) if t % 2 == 0])
comprehension_with_effects: |
  seen = []
  ys = [seen.append(t) or x for t in range(b)]
  return zeros(len(seen), len(ys))
comprehension_of_two_loops: return torch.stack([x[i, j] for j in range(b) for i in range(a)])
comprehension_with_super: return torch.stack([super(Net, self).train(False) and x for _ in range(b)])
comprehension_to_a_layer: return nn.utils.rnn.pad_sequence([x[0, :t + 1] for t in range(b)])
comprehension_changed:
  expect: unknown
  forward: |
    ys = [x[:, t] for t in range(b)]
    ys[0] = x[0, :1]
    del ys[-1]
    return torch.cat([x[0], *ys])
comprehension_is_returned: return [x[:, t] for t in range(b)]
item_changed_in_place:
  expect: unknown
  forward: |
    ys = [x[:, t] * 2 for t in range(b)]
    ys[0] += 1
    return ys[0]
index_changes_late: |
  index = torch.zeros(a, dtype=torch.long)
  for t in range(b):
      y = zeros(3)[index]
      index = index * 0 + t // 3
  return y
two_names_for_the_state: |
  h = c = torch.zeros(b, dtype=torch.long)
  for t in range(b):
      h = c = h * 1
  h += 4
  return x[:, c]
value_from_two_rounds_ago: |
  old = new = x[:, :1]
  for t in range(b):
      y = old
      old, new = new, x[:, :t + 1]
  return y
grad_mode_changes_in_a_round:
  init: self.w = nn.Parameter(torch.ones(1))
  forward: |
    for t in range(b):
        torch.set_grad_enabled(t < 5)
    return self.w.add_(1)
grad_mode_alternates:
  init: self.w = nn.Parameter(torch.ones(1))
  forward: |
    for t in range(b):
        torch.set_grad_enabled(not torch.is_grad_enabled())
    return self.w.add_(1)
error_caught_outside: |
  n = 0
  try:
      for t in range(b):
          n += 1
          y = zeros(6)[t]
  except IndexError:
      n += 10
  return zeros(n)
error_caught_inside: |
  n = 0
  for t in range(b):
      try:
          y = x[0].view(-1, t % 2 + 1)
      except RuntimeError:
          n += 1
  return zeros(n)
error_in_the_first_round_is_caught: |
  try:
      for t in range(b):
          raise KeyError
  except KeyError:
      return zeros(t + 1)
fails_in_a_middle_round: |
  for t in range(b):
      y = x.view(-1, 1 + (t == 4))
  return y
fails_by_arithmetic_in_a_middle_round: |
  for t in range(b):
      y = x[:, :t % 5].sum(1, keepdim=True) + zeros(3)[t % 5 // 4 * 3]
  return y
size_kept_in_a_table: |
  table = {}
  for t in range(b):
      table[t] = x
  return zeros(len(table))
overlapping_windows: return torch.cat([x[:, t:t + 3] for t in range(b)], 1)
