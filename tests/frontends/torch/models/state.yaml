# State that a call changes, hooks, lazy modules and training mode.
call_counter:
  init: self.calls = 0
  forward: |
    self.calls += 1
    return zeros(self.calls + (1 if b > 3 else 2))
buffer_counter:
  init: self.register_buffer("calls", torch.tensor(0))
  forward: |
    self.calls += 1
    if b > 3:
        self.calls += b
    return zeros(int(self.calls))
regrown_buffer:
  init: self.register_buffer("table", zeros(4))
  forward: |
    if b > len(self.table):
        self.register_buffer("table", zeros(b - (b > 9)))
    return x + self.table[:b]
queue:
  init: self.register_buffer("queue", zeros(8)); self.register_buffer("at", zeros(1, dtype=torch.long))
  forward: |
    for _ in range(2):
        at = int(self.at)
        self.queue[at:at + b] = x[0]
        self.at[0] = (at + b) % 8
    return self.queue
buffer_through_data:
  init: self.register_buffer("at", zeros(1, dtype=torch.long))
  forward: |
    self.at.data += 2
    self.at.data[0] += 1
    return x[:, self.at] if b > 1 else x
buffer_given_new_data:
  expect: unknown
  init: self.register_buffer("table", zeros(4))
  forward: |
    if b > 4:
        self.table.data = zeros(8)
    return x + self.table[:b]
buffer_given_symbolic_data:
  expect: unknown
  init: self.register_buffer("table", zeros(4))
  forward: |
    self.table.data = x[0]
    return self.table
view_of_a_buffer:
  expect: unknown
  init: self.register_buffer("index", torch.arange(4))
  forward: |
    self.index[1:].add_(2)
    return x[:, self.index]
constant_changed_after_use: |
  index = torch.tensor([0, 1])
  y = x[:, index[:1]]
  index += 4
  return y, x[:, index]
constant_shared_with_numpy: |
  array = np.zeros(1, int)
  index = torch.from_numpy(array)
  y = x[:, index]
  array[0] = 5
  return y, x[:, index]
constant_changed_through_numpy:
  expect: unknown
  init: self.register_buffer("n", zeros(1, dtype=torch.long))
  forward: |
    self.n.numpy()[0] += 1
    return zeros(int(self.n) + (1 if b > 3 else 2))
numpy_attribute:
  init: self.counts = np.zeros(1, int)
  forward: |
    self.counts += 1
    return zeros(int(self.counts[0]) + (1 if b > 3 else 2))
global_counter:
  top: CALLS = 0
  forward: |
    global CALLS
    CALLS += 1
    return zeros(CALLS + (1 if b > 3 else 2))
global_object:
  top: "class Stats: pass\nSTATS = Stats(); STATS.calls = 0\ndef tick(): STATS.calls += 1"
  forward: |
    tick()
    return zeros(STATS.calls + (1 if b > 3 else 2))
class_attribute: |
  Net.calls = getattr(Net, "calls", 0) + 1
  return zeros(self.calls + (1 if b > 3 else 2))
list_of_a_class:
  top: "class Log: seen = []"
  forward: |
    Log.seen.append(b)
    return zeros(len(Log.seen) + (1 if b > 3 else 2))
function_attribute:
  top: "def tick():\n    tick.calls = getattr(tick, 'calls', 0) + 1\n    return tick.calls"
  forward: return zeros(tick() + (1 if b > 3 else 2))
mutable_default:
  top: "def tick(seen=[]):\n    seen.append(0)\n    return len(seen)"
  forward: return zeros(tick() + (1 if b > 3 else 2))
thread_local:
  init: self.local = threading.local()
  forward: |
    self.local.calls = getattr(self.local, "calls", 0) + 1
    return zeros(self.local.calls + (1 if b > 3 else 2))
simple_namespace:
  top: import types
  init: self.stats = types.SimpleNamespace(calls=0)
  forward: |
    self.stats.calls += 1
    return zeros(self.stats.calls + (1 if b > 3 else 2))
cache_by_size: &wide
  dims: {a: [1, 3], b: [1, 100000]}
  init: self.masks = {}
  forward: |
    if b not in self.masks:
        self.masks[b] = torch.ones(b)
    return x * self.masks[b] if b != 7 else self.masks[a]
global_cache: {<<: *wide, top: "CACHE = {}", forward: "key = (b, x.device)\nif key not in CACHE:\n    CACHE[key] = zeros(b)\nreturn x + CACHE[key]"}
cache_by_setdefault: {<<: *wide, forward: "return x + self.masks.setdefault(b, zeros(b))"}
lru_cache: {<<: *wide, top: "@functools.lru_cache\ndef mask(n): return torch.ones(n)", forward: return x * mask(b)}
lru_cache_of_a_constant:
  top: "@functools.cache\ndef noise(n): return torch.randn(n)"
  forward: return x[:, :4] * noise(4) if b > 3 else noise(4)
lru_cache_changed_in_place:
  top: "@functools.cache\ndef start(): return torch.zeros((), dtype=torch.long)"
  forward: return zeros(int(start().add_(1)) + (1 if b > 3 else 2))
cached_property:
  top: "class Box:\n    @functools.cached_property\n    def items(self): return []"
  init: self.box = Box()
  forward: |
    self.box.items.append(0)
    return zeros(len(self.box.items) + (1 if b > 3 else 2))
bounded_history:
  init: self.history = collections.deque([zeros(1, 2)], maxlen=2)
  forward: |
    self.history.append(x[:1, :2])
    return torch.cat(list(self.history))
layer_made_in_the_call: {<<: *wide, forward: "self.fc = nn.Linear(b, 3)\nreturn self.fc(x)"}
norm_made_in_the_call: {<<: *wide, forward: "return nn.LayerNorm(x.shape[1:])(x)"}
parameter_made_in_the_call: |
  self.w = nn.Parameter(torch.ones(b))
  return x * self.w if b < 6 else self.w.mul_(2)
lazy_linear: {<<: *wide, init: self.fc = nn.LazyLinear(3), forward: return self.fc(x)}
lazy_used_twice: {<<: *wide, init: self.fc = nn.LazyLinear(3), forward: return self.fc(self.fc(x))}
lazy_with_nothing: {init: self.fc = nn.LazyLinear(3), forward: "return self.fc(x[:, 2:])"}
lazy_convolution: {init: "self.conv = nn.LazyConv1d(2, 1, groups=2)", forward: "return self.conv(x[:, :, None])"}
lazy_batch_norm: {<<: *wide, init: self.norm = nn.LazyBatchNorm1d(), training: true, forward: return self.norm(x)}
hook_changes_the_output:
  init: "self.fc = nn.Identity(); self.fc.register_forward_hook(lambda module, args, y: y[:, 1:] if y.shape[1] > 4 else None)"
  forward: return self.fc(x) + x
hook_changes_the_input:
  init: "self.fc = nn.Linear(4, 1); self.fc.register_forward_pre_hook(lambda module, args: args[0][:, :4])"
  forward: return self.fc(x)
hook_for_one_call:
  init: self.fc = nn.Identity()
  forward: |
    seen = []
    handle = self.fc.register_forward_hook(lambda module, args, y: seen.append(y[:, :3] if y.shape[1] > 5 else y))
    self.fc(x)
    handle.remove()
    self.fc(x)
    return torch.stack(seen)
backward_hook:
  expect: loose
  init: "self.fc = nn.Linear(4, 4); self.fc.register_full_backward_hook(lambda *a: None)"
  forward: return self.fc(x[:, :4]) if a == 1 else self.fc(x[:, :4]).relu_()
weight_norm: {init: "self.fc = nn.utils.parametrizations.weight_norm(nn.Linear(4, 2))", forward: return self.fc(x)}
spectral_norm: {init: "self.fc = nn.utils.spectral_norm(nn.Linear(4, 2))", training: true, forward: return self.fc(x)}
batch_norm_in_training: {init: self.norm = nn.BatchNorm1d(1), training: true, forward: "return self.norm(x[:, None])"}
cumulative_batch_norm: {init: "self.norm = nn.BatchNorm1d(1, momentum=None)", training: true, forward: "return self.norm(x[:, None])"}
branch_on_training: {training: true, forward: "return F.dropout(x, 0.5, self.training).view(-1, 2 if self.training else 1)"}
mode_changed_in_the_call:
  init: self.norm = nn.BatchNorm1d(1)
  forward: |
    self.norm.train(b < 3)
    return self.norm(x[:, None])
layer_drop: {expect: unknown, training: true, draws: 20, forward: "return x if torch.rand(()) < 0.5 else x.view(-1, 2)"}
python_random: {top: import random, draws: 20, expect: unknown, forward: "return x[:, :random.randint(1, 3)]"}
own_generator:
  top: import random
  init: self.random = random.Random(0)
  draws: 20
  expect: unknown
  forward: return x[:, :self.random.randrange(2)]
thread:
  expect: unknown
  forward: |
    found = []
    def work():
        with contextlib.suppress(Exception):
            found.append(x.relu())
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    return zeros(len(found))
thread_pool:
  expect: unknown
  top: from concurrent.futures import ThreadPoolExecutor
  forward: |
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: x.view(-1, b)).result()
lock:
  init: self.lock = threading.Lock()
  forward: |
    with self.lock:
        return x.view(-1, 2) if b > 3 else x
copied_module: {init: "self.fc = nn.Linear(4, 2)", forward: return copy.deepcopy(self.fc)(x)}
dataclass_output:
  top: "@dataclasses.dataclass(frozen=True)\nclass Out:\n    y: object\n    n: int"
  forward: return Out(x[:, :4] if b > 6 else x, b)
