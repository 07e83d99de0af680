import json
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import httpx
import jinja2
import jsonschema
import numpy as np
import pytest
from safetensors.numpy import save_file

from simeval.core.errors import SetupError
from simeval.models import local
from simeval.models.local.convert import Checkpoint
from simeval.models.local.tensors import as_float32, read_tensors
from simeval.models.local.weights import choose_gguf

TINY = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.parametrize(
    ("name", "shown"),
    [("local", "local/HuggingFaceTB/SmolLM3-3B"), (TINY, TINY), ("local//models/mine.gguf", "local/mine.gguf")],
)
def test_local_names_are_shown_by_their_model(name, shown):
    assert local.is_local(name)
    assert local.display_name(name) == shown


@pytest.mark.parametrize("name", ["gemini-2.5-flash", "localai/llama", "openai/local"])
def test_other_names_are_not_local(name):
    assert not local.is_local(name)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("local/absent.gguf", "no GGUF file at"), ("local/", "names no model"), ("local/../model.bin", "names no model")],
)
def test_a_bad_name_is_refused(name, complaint):
    with pytest.raises(SetupError, match=complaint):
        local.check(name)


def test_checking_imports_no_heavy_library():
    program = (
        "import sys; from simeval.models import local; local.check('local');"
        "print({'numpy', 'huggingface_hub', 'xllamacpp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_broken_file_is_reported_with_the_servers_reason(tmp_path, capfd):
    (tmp_path / "broken.gguf").write_text("not a model")
    with pytest.raises(SetupError, match=r"(?s)did not start.*failed to"), local.serve(f"local/{tmp_path}/broken.gguf"):
        pass
    assert capfd.readouterr() == ("", "")


def test_an_unsupported_architecture_is_refused_with_the_fix(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(SetupError, match=r"model type gpt2.*Name a repo that has a \.gguf"):
        Checkpoint("some/model", tmp_path)


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        (["m-F16.gguf", "m-Q8_0.gguf", "m-Q4_K_M.gguf"], "m-Q4_K_M.gguf"),
        (["mmproj-q8_0.gguf", "m-q4_0-00001-of-00002.gguf", "m-f16.gguf"], "m-f16.gguf"),
        (["model.safetensors"], None),
    ],
)
def test_a_repos_own_gguf_is_chosen_for_a_cpu(files, chosen):
    assert choose_gguf(files) == chosen


def test_tensors_are_read_as_they_were_saved(tmp_path):
    saved = {"half": np.array([[1.5, -2]], np.float16), "full": np.array([0.25], np.float32)}
    save_file(saved, tmp_path / "model.safetensors", metadata={"format": "pt"})
    read = {tensor.name: as_float32(tensor.stored).tolist() for tensor in read_tensors(tmp_path / "model.safetensors")}
    assert read == {"half": [[1.5, -2]], "full": [0.25]}


def test_smollm3_is_prompted_without_thinking_or_a_date():
    template = jinja2.Environment(loader=jinja2.PackageLoader(local.__name__, ".")).get_template("smollm3.jinja")
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    assert template.render(messages=messages, add_generation_prompt=True) == (
        "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\nBe brief.\n\n"
        "<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n"
    )


def ask(url, question, **options):
    request = {"messages": [{"role": "user", "content": question}], "temperature": 0, "max_tokens": 40, **options}
    return httpx.post(f"{url}/chat/completions", json=request, timeout=120, trust_env=False).raise_for_status().json()


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)


@pytest.mark.real_models
def test_a_converted_model_answers_follows_a_schema_and_reuses_the_prompt():
    question = "What is the capital of France?"
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
    with local.serve(TINY) as url:
        plain = ask(url, question)
        shaped = ask(url, question, response_format={"type": "json_schema", "json_schema": {"schema": schema}})

    assert "Paris" in plain["choices"][0]["message"]["content"]
    jsonschema.validate(json.loads(shaped["choices"][0]["message"]["content"]), schema)
    assert shaped["usage"]["prompt_tokens_details"]["cached_tokens"] > 0
    with pytest.raises(ConnectionRefusedError):
        connect(url)


@pytest.mark.real_models
def test_the_server_ends_when_its_parent_is_killed():
    program = f"from simeval.models import local\nwith local.serve({TINY!r}) as url: input(url + '\\n')"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        url = parent.stdout.readline().decode().strip()
        connect(url).close()
        parent.kill()

    with pytest.raises(ConnectionError):
        for _ in range(300):
            connect(url).close()
            time.sleep(0.1)
