"""The Python peers of `npm run bench`: peers.py NAME, with options on standard input and the result on standard output."""

import json
import runpy
import statistics
import sys
import time
from pathlib import Path


def median_ms(work, runs):
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def separators():
    """The paper's derivation."""
    import hashlib
    import secrets
    import uuid

    session = str(uuid.uuid4())

    def pair():
        inputs = f"{time.time_ns()}:{session}:{secrets.token_hex(16)}"
        return [f"===={tag}-{hashlib.sha256(f'{tag}:{inputs}'.encode()).hexdigest()[:24]}====" for tag in ("BEGIN", "END")]

    def many():
        for _ in range(10_000):
            pair()

    return median_ms(many, 15) / 10_000


def metrics(rows):
    import numpy as np

    evaluate = runpy.run_path(Path(__file__).parents[2] / "test/metrics/regenerate.py")["evaluate"]
    random = np.random.default_rng(0)
    labels = (random.random(rows) < 0.3).astype(int)
    scores = np.where(labels, random.random(rows) ** 0.3, random.random(rows) ** 3)
    return median_ms(lambda: evaluate(scores, labels, 0.5), 5)


def torch_on(threads, device):
    import torch

    torch.set_num_threads(threads)
    return torch, torch.cuda.synchronize if device == "cuda" else lambda: None


def peak(threads):
    """Operations a millisecond of oneDNN's packed int8 product, on 512 rows and 768 x 3072 weights."""
    torch, _ = torch_on(threads, "cpu")
    x = torch.randint(0, 255, (512, 768), dtype=torch.uint8)
    weight = torch.ops.onednn.qlinear_prepack(torch.randint(-127, 127, (3072, 768), dtype=torch.int8), [512, 768])
    scales, zeros = torch.ones(3072), torch.zeros(3072, dtype=torch.int64)
    product = lambda: torch.ops.onednn.qlinear_pointwise(x, 1.0, 0, weight, scales, zeros, None, 1.0, 0, None, "none", [], "")
    return 2 * 512 * 768 * 3072 / median_ms(product, 300)


def make_model(folder, model_class, config):
    """Random weights of a real shape, for both sides to load."""
    import torch
    import transformers

    model_class = getattr(transformers, model_class)
    torch.set_default_dtype(getattr(torch, config.pop("dtype", "float32")))
    model_class(model_class.config_class(**config)).save_pretrained(folder)


def encoder(folder, texts, tokens, threads, device="cpu", onnx=False):
    """Milliseconds for one batch in PyTorch's bf16, and in ONNX Runtime's fp32 and int8."""
    import transformers

    torch, synchronise = torch_on(threads, device)
    model_class = getattr(transformers, transformers.AutoConfig.from_pretrained(folder).architectures[0])
    model = model_class.from_pretrained(folder, dtype=torch.float32).eval()
    ids, times = torch.randint(1000, 20_000, (texts, tokens)), {}
    if onnx:
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic

        files = {name: f"{folder}/{name}.onnx" for name in ("fp32", "int8")}
        torch.onnx.export(model, (ids,), files["fp32"], input_names=["ids"], dynamo=False)
        quantize_dynamic(files["fp32"], files["int8"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        for name, file in files.items():
            session = onnxruntime.InferenceSession(file, options)
            times[f"ONNX Runtime {name}"] = median_ms(lambda: session.run(None, {"ids": ids.numpy()}), 3)
        del session
    model = model.to(device, torch.bfloat16)
    with torch.inference_mode():
        times["PyTorch bf16"] = median_ms(lambda: (model(ids.to(device))[0].cpu(), synchronise()), 5)
    return times


def trace(model, sets, threads, batched):
    """Mean milliseconds a set for the gradient passes of the published rule, on the keywords that ragward found."""
    import transformers

    torch, _ = torch_on(threads, "cpu")
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    llm = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.bfloat16).requires_grad_(False)
    encode = lambda text: tokenizer(text, add_special_tokens=False)["input_ids"]
    affirmation = encode("Yes, the answer is:")

    def prompt(query, document):
        content = f"Context: {document}\n\nQuestion: {query}\nDoes the context answer the question?"
        return encode(tokenizer.apply_chat_template([dict(role="user", content=content)], add_generation_prompt=True, tokenize=False))

    def influence(prompts, target):
        width = max(map(len, prompts))
        ids = torch.tensor([[0] * (width - len(ids)) + ids + target for ids in prompts])
        mask = torch.tensor([[0] * (width - len(ids)) + [1] * (len(ids) + len(target)) for ids in prompts])
        embedded = llm.get_input_embeddings()(ids).requires_grad_()
        logits = llm(inputs_embeds=embedded, attention_mask=mask, logits_to_keep=len(target) + 1).logits[:, :-1]
        logits.float().log_softmax(-1)[:, range(len(target)), target].sum().backward()
        return embedded.grad.float().square().sum(-1)

    def run(query, documents, keywords):
        prompts = [prompt(query, document) for document in documents]
        for lead, target in [([], affirmation)] + [(affirmation, encode(f" {keyword}")) for keyword in keywords]:
            for group in [prompts] if batched else [[ids] for ids in prompts]:
                influence([ids + lead for ids in group], target)

    run(**dict(sets[0], keywords=[]))
    start = time.perf_counter()
    for one in sets:
        run(**one)
    return 1000 * (time.perf_counter() - start) / len(sets)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.load(sys.stdin))))
