# Sizes as Python numbers. `zeros(n)` shows a number as a shape.
division: return zeros(b // a, b % a, -(-b // 2), *divmod(b, 3))
negative_division: return zeros(20 + (a - b) // 2, (a - b) % 3, 5 + b % -3, 20 + b // -a)
by_zero: return zeros(10 // (b - 4) + 10)
truncation: return zeros(10 + int((a - b) / 2), int(b / a), math.ceil(b / a), math.floor(b / 2.5))
rounding: return zeros(round(b / 2), round(b * 0.3), round(b), round(b, -1))
round_to_digits: return zeros(int(round(b / 3, 1) * 10))
float_floor_division: return zeros(int(b // 1.5), int(b / 2 // 1), int(b // 2.0), int(b % 2.5))
powers: return zeros(2**a, a**2, pow(b, 2), int(b**0.5), int(2.0**a))
modular_power: return zeros(pow(b, 2, 5), pow(2, b))
negative_power: return zeros(int(8 * 2 ** (1 - a)), int(8 * b**-1))
zero_to_a_negative_power: return x * (b - 1) ** -0.5
float_zero_to_a_negative_power: return x * ((b - 1) / 2) ** -1
bits: return zeros(b & 3, b & 6, b | 1, b ^ a, b >> 1, 1 << a)
power_of_two: |
  assert b & (b - 1) == 0
  return x
bit_length: return zeros(1 << (b - 1).bit_length(), b.bit_count())
attributes_of_int: return zeros(b.real, b.numerator, b.denominator, b.conjugate(), b.imag)
integer_ratio: return zeros(b.as_integer_ratio()), zeros((b / 2).as_integer_ratio())
is_integer: |
  assert math.sqrt(b).is_integer() or (b / 3).is_integer()
  return x
gcd: return zeros(math.gcd(a, b), math.lcm(b, 2), math.comb(b, 2), math.factorial(a))
logarithms: return zeros(int(math.log2(b)), int(math.log(b, 2)), int(math.log10(b)), math.ceil(math.log(b)))
logarithm_of_zero: return x * math.log(b - 1)
root_of_a_negative: return x * math.sqrt(5 - b)
exponential_overflows: return x * math.exp(100 * b)
math_pow_of_a_negative: return x * math.pow(5 - b, 0.5)
trigonometry: return x * math.cos(math.pi / b) * math.tanh(a)
is_close: |
  assert not math.isclose(b / a, 2.0)
  return x
float_as_a_size: return x.view(a, b / 1)
float_in_range: return zeros(len(range(b / 1)))
float_in_a_slice: return x[:, :b / 2]
bool_arithmetic: return zeros(b // 4 + (b % 4 > 0), int(b > 3), sum(n > 2 for n in x.shape))
extremes: return zeros(min(a, b), max(x.shape), max(1, b - 5, a), min(b, 4, key=abs), sorted(x.shape)[0])
extremes_of_mixed_kinds: return zeros(max(b / 4, 2))
minimum_with_infinity: return zeros(min(b, float("inf")), min(b, math.inf))
make_divisible: |
  n = max(4, int(b * 1.25 + 4 / 2) // 4 * 4)
  if n < 0.9 * b:
      n += 4
  return zeros(n)
products: return zeros(math.prod(x.shape), x.shape.numel(), functools.reduce(operator.mul, x.shape), sum(x.shape))
numpy_scalars: return zeros(np.prod(x.shape), int(np.ceil(b / 2)), int(np.sqrt(b)), b * np.int64(2))
numpy_on_the_left: return zeros(np.int64(2) * b, int(np.float64(0.5) * b), int(np.float32(0.7) * b))
numpy_float32: return zeros(int((b * 10) * np.float32(0.7)))
numpy_ceil_as_a_size: return zeros(np.ceil(b / 2))
numpy_arrays: return zeros(*(np.array(x.shape) // 2)), torch.from_numpy(np.arange(b)) + x, zeros(np.maximum(a, b))
fraction:
  top: from fractions import Fraction
  forward: return zeros(int(b * Fraction(2, 3)), Fraction(b, 4).denominator)
fraction_is_exact:
  top: from fractions import Fraction
  forward: return zeros(int((b + 48) * Fraction(1, 49)))
complex_number: return x * (b * 1j)
kinds: |
  assert isinstance(b, int) and type(b) is int and type(b) == int and not isinstance(b, float)
  assert isinstance(x.shape, torch.Size) and isinstance(x.shape, tuple) and isinstance(b / 2, float)
  return x
type_alone: return zeros(1 if type(b) is int else 2)
type_of_a_tensor: return zeros(1 if type(x) is torch.Tensor else 2, 1 if type(x.shape) is torch.Size else 2)
abstract_kinds:
  top: import numbers
  forward: return zeros(isinstance(b, numbers.Integral) + 1, isinstance(b, collections.abc.Iterable) + 1, np.isscalar(b) + 1)
match_statement: |
  match x.shape:
      case (1, _): return x[0]
      case (2, n) if n > 4: return x[1, 1:]
      case (_, 7): raise ValueError
      case _: return x.flatten()
in_containers: |
  assert b not in {3, 4} and b not in [7] and (a, b) not in {(2, 9): 0} and b in range(1, 12)
  return x
as_a_key: 'return zeros({1: 4, 2: 5}[a], {5: 2}.get(b, 1))'
set_of_sizes: return zeros(len({a, b}), len(set(x.shape)))
counter: {expect: unknown, forward: "return zeros(collections.Counter([a, b, 2])[2])"}
keys_that_are_listed:
  expect: unknown
  forward: |
    table = {}
    table[b] = 1
    table[a] = 2
    return zeros(sum(table), len(table), table.pop(b), table.setdefault(3, 7))
index_of_a_list: return zeros([2, 3, 4][b // 4], [1, 2, 3].index(a), len("abc" * a), len([0] * b))
slice_of_a_list: return zeros(len([1, 2, 3, 4, 5][:b]))
shapes_compared: |
  assert x.shape != (2, 5) and x.shape[1:] != torch.Size([7]) and list(x.shape) != [3, 3]
  return x.new_zeros(torch.Size([b]) + x.shape), x.new_zeros((2,) + x.shape[:1] * 2)
size_made_of_sizes: return zeros(torch.Size([a, b]).numel(), ((2,) + x.shape).numel())
text_as_a_key:
  init: 'self.heads = nn.ModuleDict({"1": nn.Identity(), "2": nn.Flatten(0)})'
  forward: return self.heads[str(a)](x).sum()
text_as_a_name:
  init: self.head1 = self.head2 = nn.Identity()
  forward: return getattr(self, f"head{a}")(x)
text_from_a_helper:
  top: 'def key(n): return f"n{n}"'
  forward: 'return zeros({"n1": 1, "n2": 2}.get(key(a), 3))'
text_as_an_argument:
  top: 'def find(name): return {"n1": 1, "n2": 2}[name]'
  forward: return zeros(find("n" + str(a)))
text_joined: |
  parts = [str(n) for n in x.shape]
  assert "x".join(parts) != "2x5"
  return x
text_by_percent: return zeros(len("%d" % b), len("%s" % b), len("{}".format(b)))
text_of_a_shape: |
  assert str(x.shape) != "torch.Size([2, 5])"
  return x
text_in_an_attribute: |
  self.key = f"{b}"
  return zeros(2 if self.key == "4" else 1)
text_in_a_message:
  dims: {a: [1, 3], b: [1, 100000]}
  top: import logging, warnings
  forward: |
    note = f"{a} rows of {b:5d}, {b / a:.2f}"
    self.note = f"got {x.shape}"
    logging.getLogger("net").debug(note)
    logging.getLogger("net").debug("%d rows" % b)
    warnings.warn("size " + str(b))
    if b == 9:
        raise ValueError(f"bad size {b} in {tuple(x.shape)}")
    return x
sizes_through_tensors: return zeros(torch.tensor(x.shape).prod().item(), int(torch.tensor(b) // 2), *torch.tensor([a]).tolist())
wide_arithmetic:
  dims: {a: [1, 3000], b: [1, 100000]}
  forward: return zeros(int(b / 2), math.ceil(b / 4), min(a, b), int(math.sqrt(b)), len(x[0]), abs(a - b), b & 7, b >> 2)
wide_scales:
  dims: {a: [1, 3000], b: [1, 100000]}
  forward: return x * b**-0.5 / math.sqrt(b) * math.log(b + 1) * float(a) * np.sqrt(b) * (a / b) * math.cos(b) * math.log10(b)
wide_numpy:
  dims: {a: [1, 3000], b: [1, 100000]}
  forward: return zeros(int(np.prod(x.shape)), int(np.ceil(b / 2)), int(np.floor(b / 2)))
wide_bits:
  dims: {a: [1, 3], b: [1, 100000]}
  forward: return zeros((b + 7) & ~7, b | 1, (b + 3) & -4, b ^ 1)
wide_power_of_two:
  dims: {a: [1, 3], b: [1, 100000]}
  forward: |
    if b & (b - 1):
        x = F.pad(x, (0, (1 << b.bit_length()) - b))
    return x.sum(1)
wide_gcd:
  dims: {a: [1, 3], b: [1, 100000]}
  forward: return x.view(a, math.gcd(b, 8), -1)
wide_sets:
  dims: {a: [1, 3000], b: [1, 100000]}
  forward: |
    assert b not in {5, 7} and b in range(1, 90000)
    return zeros({3: 1}.get(b, 2))
wide_set_of_sizes:
  dims: {a: [1, 3000], b: [1, 100000]}
  forward: |
    assert len({a, b}) == 1 and len(set(x.shape)) == 1
    return x
symbolic_extremes: {dims: {a: [2, 2], b: [1, 12]}, forward: "return zeros(torch.sym_min(a, 7), torch.sym_max(b, a), torch.sym_min(7, b), torch.sym_max(b - b, 1))"}
shape_added_to_a_list: |
  sizes = [2]
  sizes += x.shape
  return zeros(sizes)
