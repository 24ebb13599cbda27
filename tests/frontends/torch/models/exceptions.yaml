# Raises, and `try` in its forms.
fallback: |
  try:
      return x.view(-1, 4)
  except RuntimeError:
      return x.view(-1, 1)
other_class: |
  try:
      return x.view(-1, 4)
  except ValueError:
      return x
index_error: |
  try:
      return x[:, 5:6] + x[:, 5, None]
  except IndexError:
      return x
index_error_not_caught: |
  try:
      return x[:, 5]
  except RuntimeError:
      return x[0]
runtime_error_not_caught:
  expect: unknown
  forward: |
    try:
        return x.narrow(1, 0, 5)
    except IndexError:
        return x
not_implemented_not_caught: |
  try:
      return x.view(-1, 2)
  except NotImplementedError:
      return x
bare: |
  try:
      y = x @ x
  except:
      y = x.t()
  return y
base_exception: |
  try:
      y = x.view(7, 7)
  except BaseException:
      y = x.t()
  return y
raised_again: |
  try:
      return x.view(-1, 2)
  except RuntimeError as error:
      raise ValueError("odd") from error
first_clause_raises_again: |
  try:
      return x.view(-1, 2)
  except RuntimeError:
      raise
  except Exception:
      return x
by_message:
  expect: unknown
  forward: |
    try:
        return x.view(-1, 2)
    except RuntimeError as error:
        if "invalid for input" in str(error):
            return x
        raise
by_message_alone:
  expect: unknown
  forward: |
    try:
        return x.view(-1, 2)
    except RuntimeError as error:
        assert "invalid for input" not in str(error)
        return x
finally_and_else: |
  n = 1
  try:
      x = x.view(-1, 3)
  except RuntimeError:
      n += 1
  else:
      n += 5
  finally:
      n *= 2
  return x, zeros(n)
return_in_finally: |
  try:
      x = x.view(-1, 3)
  finally:
      return x
suppress: |
  with contextlib.suppress(RuntimeError):
      x = x.view(-1, 3)
  return x
stored_suppress:
  init: self.quiet = contextlib.suppress(RuntimeError)
  forward: |
    with self.quiet:
        x = x.view(-1, 3)
    return x
context_manager_swallows:
  top: |
    @contextlib.contextmanager
    def lenient():
        try:
            yield
        except RuntimeError:
            pass
  forward: |
    with lenient():
        x = x.view(-1, 3)
    return x
exit_swallows:
  top: |
    class Lenient:
        def __enter__(self): pass
        def __exit__(self, *error): return True
  forward: |
    with Lenient():
        x = x.view(-1, 3)
    return x
decorator:
  top: |
    def or_input(function):
        @functools.wraps(function)
        def wrapper(x):
            try:
                return function(x)
            except Exception:
                return x
        return wrapper
    @or_input
    def pairs(x): return x.view(-1, 2)
  forward: return pairs(x)
clause_in_a_variable: |
  kinds = (ValueError,)
  try:
      return x.view(-1, 2)
  except kinds:
      return x
from_a_submodule:
  top: |
    class Strict(nn.Module):
        def forward(self, x):
            self.seen = x.shape[1]
            if x.shape[1] % 3:
                raise KeyError("size")
            return x.view(-1, 3)
  init: self.strict = Strict()
  forward: |
    try:
        x = self.strict(x)
    except LookupError:
        x = x[:1]
    return x, zeros(self.strict.seen)
from_a_layer:
  init: self.fc = nn.Linear(4, 2)
  forward: |
    try:
        return self.fc(x)
    except RuntimeError:
        return self.fc(x[:, :4])
retry_loop: |
  for n in (4, 3, 2):
      try:
          return x.view(-1, n)
      except RuntimeError:
          continue
  raise ValueError
hasattr_of_a_property:
  top: |
    class Box:
        def __init__(self, x): self.x = x
        @property
        def wide(self):
            if self.x.shape[1] < 5:
                raise AttributeError("wide")
            return self.x
  forward: return zeros(1 + hasattr(Box(x), "wide"))
stop_iteration: return zeros(next(n for n in (4, 3) if b % n == 0))
unpacking: |
  left, right = x.chunk(2, 1)
  return left
unpacking_rows: |
  first, *rest, last = x
  return first, zeros(len(rest))
unbound_variable: |
  if b > 1:
      y = x
  return y
swallowed_unknown:
  expect: unknown
  forward: |
    try:
        n = len(x.numpy())
    except BaseException:
        n = 1
    return zeros(n)
swallowed_retrace:
  dims: {a: [1, 3], b: [1, 10000]}
  forward: |
    try:
        n = int(b / 2)
    except:
        n = 1
    return zeros(n)
numpy:
  expect: unknown
  forward: return torch.from_numpy(x.numpy()[:, 3])
error_that_names_symbols: |
  if b == 4:
      raise RuntimeError("Symbolic attention needs more")
  return x
