"""Drive a real `verbatim serve` with the openai package and with lm-evaluation-harness.

Usage: check_server.py VERBATIM [MODEL_FOLDER]

The harness scores three small tasks twice, through the server and with its own transformers back end, and every
answer must agree. The model needs a chat template. Nothing is downloaded.
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lm_eval
import openai
from lm_eval.tasks import TaskManager

TINY_LLAMA = Path(__file__).parent.parent / "models" / "tiny-llama"
KEY = secrets.token_hex(16)
TOLERANCE = 1e-3  # nats, on the sum over a continuation
ITEMS = [
    {"start": "The river runs to the", "ends": ["sea", "shoe", "number nine"], "right": 0},
    {"start": "Bread is made from", "ends": ["glass", "flour and water", "thunder"], "right": 1},
    {"start": "Two and two make", "ends": ["a café", "five", "four"], "right": 2},
    {"start": "At night the sky is", "ends": ["dark", "loud", "made of wood"], "right": 0},
    {"start": "A ship sails on", "ends": ["sand", "water", "Tuesday's roof"], "right": 1},
    {"start": "Snow feels", "ends": ["square", "hot", "cold"], "right": 2},
]


@contextmanager
def serving(verbatim: str, model: str) -> Iterator[str]:
    """Yield the base address of a server on a free loopback port."""
    command = [verbatim, "serve", model, "--listen", "127.0.0.1:0", "--kv-type", "f32", "--quiet"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"VERBATIM_API_KEY": KEY}
    ) as run:
        try:
            assert run.stderr is not None
            line = run.stderr.readline()
            assert " at http://" in line, line
            yield line.split()[-1]
        finally:
            run.send_signal(signal.SIGTERM)


def generate(verbatim: str, model: str, *flags: str) -> list[Any]:
    command = [verbatim, "generate", "-m", model, "--kv-type", "f32", "--format", "jsonl", "--logprobs", *flags]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def check_sdk(verbatim: str, model: str, address: str) -> None:
    client = openai.OpenAI(base_url=address, api_key=KEY, max_retries=0)
    assert [card.id for card in client.models.list()] == [model]
    assert client.models.retrieve(model).id == model

    (want,) = generate(verbatim, model, "--raw", "-n", "8", "Once upon")
    completion: dict[str, Any] = {"model": model, "prompt": "Once upon", "max_tokens": 8, "temperature": 0}
    choice = client.completions.create(**completion, logprobs=2).choices[0]
    assert choice.text == want["text"]
    assert choice.logprobs.token_logprobs == [entry["logprob"] for entry in want["logprobs"]]
    assert (
        "".join(event.choices[0].text for event in client.completions.create(**completion, stream=True)) == want["text"]
    )

    samples = generate(verbatim, model, "-n", "8", "--temperature", "0.9", "--seed", "5", "--samples", "4", "Hi")
    hello: dict[str, Any] = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
    chat = hello | {"max_completion_tokens": 8, "temperature": 0.9, "seed": 5, "n": 4, "logprobs": True}
    with client.chat.completions.stream(**chat, stream_options={"include_usage": True}) as stream:
        streamed = stream.until_done().current_completion_snapshot
    for reply in client.chat.completions.create(**chat), streamed:
        assert reply.usage.completion_tokens == sum(len(sample["token_ids"]) for sample in samples)
        for choice, sample in zip(reply.choices, samples, strict=True):
            assert choice.message.content == sample["text"]
            got = [(entry.bytes, entry.logprob) for entry in choice.logprobs.content]
            assert got == [(entry["bytes"], entry["logprob"]) for entry in sample["logprobs"]]

    fields = {"properties": {"happy": {"type": "boolean"}}, "required": ["happy"], "additionalProperties": False}
    schema = {"name": "mood", "strict": True, "schema": {"type": "object"} | fields}
    reply = client.chat.completions.create(**hello, response_format={"type": "json_schema", "json_schema": schema})
    assert json.loads(reply.choices[0].message.content) in ({"happy": True}, {"happy": False})

    tools = [{"type": "function", "function": {"name": "f"}}]
    for caller, extra, status, param in (
        (client, {"tools": tools}, 400, "tools"),
        (client.with_options(api_key="wrong"), {}, 401, None),
    ):
        try:
            caller.chat.completions.create(**hello, **extra)
        except openai.APIStatusError as error:
            assert (error.status_code, error.param) == (status, param), error
        else:
            raise AssertionError(f"no {status}")
    print(f"openai {openai.__version__}: replies equal the command line's")


def write_tasks(folder: Path) -> list[str]:
    data = folder / "items.jsonl"
    data.write_text("".join(json.dumps(item) + "\n" for item in ITEMS))
    source = {"data_files": {"test": str(data)}, "cache_dir": str(folder / "cache")}
    common = {"dataset_path": "json", "dataset_kwargs": source, "test_split": "test", "doc_to_text": "start"}
    tasks: dict[str, dict[str, Any]] = {
        "multiple_choice": {"doc_to_choice": "ends", "doc_to_target": "right", "metric_list": [{"metric": "acc"}]},
        "loglikelihood_rolling": {"doc_to_target": "start", "metric_list": [{"metric": "bits_per_byte"}]},
        "generate_until": {
            "doc_to_target": "{{ ends[right] }}",
            "generation_kwargs": {"until": ["\n", "."], "max_gen_toks": 8, "do_sample": False},
            "metric_list": [{"metric": "exact_match"}],
        },
    }
    for kind, task in tasks.items():
        (folder / f"{kind}.yaml").write_text(json.dumps(common | task | {"task": kind, "output_type": kind}))
    return list(tasks)


def largest_gap(ours: object, theirs: object) -> float:
    """Compare nested answers. All but the floats must be equal."""
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return max(largest_gap(a, b) for a, b in zip(ours, theirs, strict=True))
    if isinstance(ours, float) and isinstance(theirs, float):
        return abs(ours - theirs)
    assert ours == theirs, (ours, theirs)
    return 0.0


def check_harness(model: str, address: str) -> None:
    back_ends = {
        "local-completions": {"model": "any", "base_url": address + "/completions", "auth_token": KEY},
        "hf": {"pretrained": model, "dtype": "float32"},
    }
    os.environ["OPENAI_API_KEY"] = KEY
    with tempfile.TemporaryDirectory() as folder:
        tasks = write_tasks(Path(folder))
        manager = TaskManager(include_path=folder, include_defaults=False)
        ours, theirs = (
            lm_eval.simple_evaluate(name, arguments, tasks, task_manager=manager, device="cpu", bootstrap_iters=0)
            for name, arguments in back_ends.items()
        )
    for task in tasks:
        answers = [[sample["resps"] for sample in run["samples"][task]] for run in (ours, theirs)]
        scores = [[v for k, v in run["results"][task].items() if k.endswith(",none")] for run in (ours, theirs)]
        gap = max(largest_gap(*answers), largest_gap(*scores))
        print(f"lm-eval {task}: score {scores[0][0]:.6f}, transformers {scores[1][0]:.6f}, largest gap {gap:.1e}")
        assert gap < TOLERANCE


def main() -> None:
    verbatim, model = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else str(TINY_LLAMA)
    with serving(verbatim, model) as address:
        check_sdk(verbatim, model, address)
        check_harness(model, address)


if __name__ == "__main__":
    main()
