"""`python genai_client.py FOLDER < REQUEST` answers in JSON, in the environment of `make genai`."""

import json
import sys

import numpy as np
import openvino
import openvino_genai

from moconv.builtin.ir.runner import EXACT

folder, request = sys.argv[1], json.load(sys.stdin)
tokenizer, answer = openvino_genai.Tokenizer(folder), {}
answer["ids"] = [tokenizer.encode(text).input_ids.data[0].tolist() for text in request["texts"]]
answer["texts"] = [tokenizer.decode(ids) for ids in answer["ids"]]
answer["chat"] = tokenizer.apply_chat_template([{"role": "user", "content": "Hi"}], True)
for backend in request["backends"]:
    pipeline = openvino_genai.LLMPipeline(folder, "CPU", **backend, **EXACT)
    prompt = openvino.Tensor(np.array([request["prompt"]]))
    result = pipeline.generate(prompt, max_new_tokens=8, ignore_eos=True, repetition_penalty=10.0)
    answer.setdefault("tokens", []).append(result.tokens[0])
print(json.dumps(answer))
