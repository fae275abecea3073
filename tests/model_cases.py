"""The mistakes of jobs/mistakes.py, and what each report must say. They also run on real GPUs."""

from dataclasses import dataclass

from harness import marked, suspected


@dataclass(frozen=True)
class Mistake:
    name: str
    layer: tuple
    index: list
    advice: str
    sample: str = ""

    def check(self, result):
        found = [error for error in result.errors if error["label"] == self.name]
        assert len(found) == 1, result.stderr
        error = found[0]
        layer = error.get("layer", {})
        assert (layer.get("name"), layer.get("type")) == self.layer, layer
        assert error["counters"] == {"epoch": 1, "step": 2}
        assert error["evidence"]["index"] == self.index, error["evidence"]
        assert self.advice in " ".join(error["fixes"]), error["fixes"]
        rows = {row["label"]: row["text"] for row in error["details"]}
        assert rows.get("sample", "").split(",")[0] == self.sample, rows
        frames = [{"site": one} for one in error["stacks"]["python"]]
        assert marked("jobs/mistakes.py", "guilty") in suspected({"suspects": frames})


LOSS = ("head.criterion", "CrossEntropyLoss")
TOKENS = ("transformer.wte", "Embedding")
MISTAKES = [
    Mistake("long_sequence", ("transformer.wpe", "Embedding"), [0, 32], "max_length=32"),
    Mistake("added_token", TOKENS, [2, 5], "resize_token_embeddings", "2 of this batch of 4"),
    Mistake("negative_padding", TOKENS, [3, 7], "If -1 marks padding", "3 of this batch of 4"),
    Mistake(
        "token_type",
        ("bert.embeddings.token_type_embeddings", "Embedding"),
        [1, 6],
        "knows 2 token types",
        "1 of this batch of 4",
    ),
    Mistake(
        "few_outputs",
        (None, "CrossEntropyLoss"),
        [2],
        "needs 5 outputs: set num_labels",
        "2 of this batch of 4",
    ),
    Mistake(
        "counted_from_one", LOSS, [2], "if they count from 1, subtract 1", "2 of this batch of 3"
    ),
    Mistake("mask", LOSS, [1, 20, 7], "pass ignore_index=255", "1 of this batch of 16"),
    Mistake("flattened", ("model", "Scored"), [2, 3], "needs 10 outputs", "2 of this batch of 4"),
    Mistake(
        "logits_to_bce",
        ("head.criterion", "BCELoss"),
        [1, 0],
        "BCEWithLogitsLoss",
        "1 of this batch of 4",
    ),
    Mistake(
        "nan_in_sampling",
        ("model", "Sampler"),
        [1, 3],
        "Check the logits for NaN",
        "1 of this batch of 2",
    ),
]
