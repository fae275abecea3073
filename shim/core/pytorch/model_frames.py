"""Reads a faulting thread's frames for the layer, the loop counters and the checked tensor.

The shim runs this inside the job, after a fault. It must run none of the user's code and make no
CUDA call. So it reads dictionaries in place of attributes, and tests exact types, because
isinstance can call a property. It also runs on Python 3.6.
"""

import dis
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    Facts = Iterator[tuple[str, object]]

MAX_FRAMES = 100
MAX_MODULES = 100_000
MAX_ITEMS = 64
IS_FUNCTION = 1  # CO_OPTIMIZED
STEPPED_NAME = re.compile("step|iter|epoch|batch|^..?$")
# A trainer's own loop: the end of its file's name, the counter, and the way to it from the locals.
TRAINER_COUNTERS = (
    ("/loops/fit_loop.py", "epoch", "self epoch_progress current processed"),
    ("/loops/training_epoch_loop.py", "batch_idx", "batch_idx"),
    ("/loops/evaluation_loop.py", "batch_idx", "batch_idx"),
    ("/transformers/trainer.py", "epoch", "epoch"),
    ("/transformers/trainer.py", "global_step", "self state global_step"),
)


def attributes(value: object) -> "dict[str, Any]":
    for base in type.__dict__["__mro__"].__get__(type(value)):
        descriptor = type.__dict__["__dict__"].__get__(base).get("__dict__")
        if type(descriptor) is type(type.__dict__["__dict__"]):
            found = descriptor.__get__(value)
            return found if type(found) is dict else {}
    return {}


def variables(frame: "FrameType") -> "dict[str, Any]":
    found = frame.f_locals
    # A class body may have a mapping of the user's own.
    return dict(found) if frame.f_code.co_flags & IS_FUNCTION or type(found) is dict else {}


def stack_from(frame: "FrameType | None") -> "list[FrameType]":
    frames: list[FrameType] = []
    while frame is not None and len(frames) < MAX_FRAMES:
        frames.append(frame)
        frame = frame.f_back
    return frames


def stored_name(instruction: dis.Instruction) -> str:
    """From 3.13, one instruction may name two variables."""
    if not instruction.opname.startswith("STORE_") or instruction.opname == "STORE_ATTR":
        return ""
    name = instruction.argval
    return str(name[0] if type(name) is tuple else name)


def counter_names(frame: "FrameType") -> "Iterator[str]":
    """Of the loops that the frame is inside now. A finished loop leaves its variable behind."""
    code = [one for one in dis.get_instructions(frame.f_code) if one.opname != "EXTENDED_ARG"]
    here = frame.f_lasti
    loops = [
        range(one.argval, one.offset)
        for one in code
        if "JUMP" in one.opname and one.argval <= here < one.offset
    ]
    for at, one in enumerate(code[:-2]):
        if one.opname == "FOR_ITER" and one.offset < here < one.argval:
            unpacks = code[at + 1].opname == "UNPACK_SEQUENCE"
            yield stored_name(code[at + 1 + unpacks])
        adds = code[at + 1].opname == "INPLACE_ADD" or code[at + 1].argrepr == "+="
        if adds and one.argrepr in ("1", "") and one.argval == 1:
            name = stored_name(code[at + 2])
            if STEPPED_NAME.search(name) and any(one.offset in loop for loop in loops):
                yield name


def counters(frames: "list[FrameType]") -> "Facts":
    for frame in reversed(frames):
        file, local = frame.f_code.co_filename, variables(frame)
        for ending, name, path in TRAINER_COUNTERS:
            if file.endswith(ending):
                first, *rest = path.split()
                value = local.get(first)
                for key in rest:
                    value = attributes(value).get(key)
                if type(value) is int:
                    yield "trainer_counter", f"{name} {value}"
        if "/torch/" in file or "/transformers/" in file or "/lightning/" in file:
            continue
        yield "file", file
        for name in counter_names(frame):
            value = local.get(name, frame.f_globals.get(name))
            if type(value) is int and name != "_":
                yield "counter", f"{name} {value}"


def dotted_name(root: object, module: object) -> str:
    queue, seen = [("", root)], {id(root)}
    for path, parent in queue:
        children = attributes(parent).get("_modules")
        for name, child in dict.items(children) if issubclass(type(children), dict) else ():  # type: ignore[arg-type]
            if child is module and type(name) is str:
                return path + name
            if id(child) not in seen and type(name) is str and len(seen) < MAX_MODULES:
                seen.add(id(child))
                queue.append((f"{path}{name}.", child))
    return ""


def layer(frames: "list[FrameType]", torch: "Any") -> "Facts":
    selves = (variables(frame).get("self") for frame in frames)
    running = [one for one in selves if issubclass(type(one), torch.nn.Module)]
    if not running:
        return
    module = running[0]
    names = (dotted_name(root, module) for root in reversed(running) if root is not module)
    # A module with no parent is known by the outermost variable that holds it.
    held_as = (
        name
        for frame in reversed(frames)
        for name, value in variables(frame).items()
        if value is module and type(name) is str and name != "self"
        if "-packages/" not in frame.f_code.co_filename
    )
    yield "layer_name", next(filter(None, names), "") or next(held_as, "")
    yield "layer_type", type.__dict__["__name__"].__get__(type(module))
    sizes = [attributes(module).get(key) for key in ("num_embeddings", "embedding_dim")]
    if all(type(size) is int for size in sizes):
        yield "layer_sizes", f"({sizes[0]}, {sizes[1]})"
    if any("/transformers/models/" in frame.f_code.co_filename for frame in frames):
        yield "in_transformers", 1


def tensors_in(frame: "FrameType", torch: "Any") -> "Iterator[tuple[str, Any]]":
    for name, value in variables(frame).items():
        items = [value]
        if type(value) is tuple or type(value) is list:
            items = list(value[:MAX_ITEMS])
        elif type(value) is dict and len(value) <= MAX_ITEMS:
            items = list(value.values())
        for item in items:
            # A subclass may send any method to the user's code.
            if type(item) is torch.Tensor and item.layout is torch.strided:
                yield name, item


def checked_shape(frames: "list[FrameType]", torch: "Any", address: int, count: int) -> "Facts":
    """A view of the kernel's memory with more dimensions shows what was flattened."""
    tensors = [tensor for frame in frames for _, tensor in tensors_in(frame, torch)]
    tensors += [one._base for one in tensors if type(one._base) is torch.Tensor]
    same_size = [one for one in tensors if one.is_cuda and one.numel() == count]
    views = [one for one in same_size if one.is_contiguous() and one.data_ptr() == address]
    # These functions may give the kernel a contiguous copy of their argument.
    argument = {"embedding": "input", "cross_entropy": "target", "nll_loss": "target"}.get(
        frames[0].f_code.co_name
    )
    if frames[0].f_code.co_filename.endswith("torch/nn/functional.py"):
        given = [one for name, one in tensors_in(frames[0], torch) if name == argument]
        views += [one for one in given if one.numel() == count]
    if not views:
        return
    shape = max((tuple(one.shape) for one in views), key=len)
    yield "shape", " ".join(map(str, shape))
    rows = [tuple(one.shape[:2]) for one in tensors if one.dim() >= 2]
    if len(shape) == 1 and any(a < count and count in (a * b, a * (b - 1)) for a, b in rows):
        yield "may_be_flattened", 1


def sampling(frames: "list[FrameType]", torch: "Any") -> "Facts":
    for frame in frames[:4]:
        temperature = variables(frame).get("temperature")
        if (type(temperature) is int or type(temperature) is float) and temperature == 0:
            yield "has_zero_temperature", 1
        if any(one.dtype is torch.float16 for _, one in tensors_in(frame, torch)):
            yield "uses_half", 1


def look(thread: int, address: int, count: int) -> bytes:
    """Returns keys and values, each ended by a zero byte."""
    tops = sys._current_frames()
    frames = stack_from(tops.get(thread))
    waiting = [one for one in tops.values() if "/torch/autograd/" in one.f_code.co_filename]
    is_in_backward = not frames or "/torch/autograd/" in frames[-1].f_code.co_filename
    waiting = [one for one in waiting if one is not tops.get(thread)]
    outer = stack_from(waiting[0]) if is_in_backward and len(waiting) == 1 else []
    parts = [counters(frames + outer)]
    torch = sys.modules.get("torch")
    if torch is not None and frames:
        parts += [layer(frames, torch), sampling(frames, torch)]
        parts += [checked_shape(frames, torch, address, count)] if count else []
    answer: list[str] = []
    for part in parts:
        try:
            answer += [f"{key}\0{value}\0" for key, value in part]
        except Exception:  # one part's failure costs only its own facts
            continue
    return "".join(answer).encode(errors="surrogateescape")
