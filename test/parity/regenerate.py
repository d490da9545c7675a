"""Rewrites test/fixtures/parity from PyTorch: tiny random checkpoints, and the values they and real models give.

    pip install torch transformers
    python test/parity/regenerate.py
"""

import json
import shutil
from pathlib import Path

import torch
import transformers as hf

FIXTURES = Path(__file__).parent.parent / "fixtures" / "parity"
VOCABULARY = 96

BODY = dict(vocab_size=VOCABULARY, hidden_size=32, intermediate_size=40, num_hidden_layers=2, num_attention_heads=2)
BERT = dict(BODY, max_position_embeddings=100)
DEBERTA = dict(BERT, relative_attention=True, pos_att_type=["p2c", "c2p"], pooler_hidden_size=32)
MODERNBERT = dict(BERT, num_hidden_layers=3, global_attn_every_n_layers=2, local_attention=12, pad_token_id=0,
                  bos_token_id=1, eos_token_id=2, cls_token_id=1, sep_token_id=2)
ENCODERS = {
    "bert-sequence": (hf.BertForSequenceClassification, BERT),
    "bert-token": (hf.BertForTokenClassification, dict(BERT, num_labels=3)),
    # Heads of 8 take the ATen path, which is the one that a GPU runs.
    "bert-narrow-heads": (hf.BertForTokenClassification, dict(BERT, num_attention_heads=4, hidden_act="gelu_new")),
    "distilbert": (hf.DistilBertForSequenceClassification,
                   dict(vocab_size=VOCABULARY, dim=32, hidden_dim=40, n_layers=2, n_heads=2, max_position_embeddings=100)),
    "roberta": (hf.RobertaForSequenceClassification, dict(BERT, type_vocab_size=1)),
    "xlm-roberta": (hf.XLMRobertaForSequenceClassification, dict(BERT, type_vocab_size=1)),
    "deberta-v3": (hf.DebertaV2ForSequenceClassification,
                   dict(DEBERTA, position_buckets=16, share_att_key=True, norm_rel_ebd="layer_norm",
                        position_biased_input=False)),
    "deberta-v2-narrow-heads": (hf.DebertaV2ForSequenceClassification,
                                dict(DEBERTA, num_attention_heads=4, max_relative_positions=20, conv_kernel_size=3,
                                     conv_act="gelu")),
    "modernbert": (hf.ModernBertForSequenceClassification, dict(MODERNBERT, classifier_pooling="mean")),
    # Heads of 32 multiply in bf16 pairs, on a processor that has them.
    "deberta-v3-wide-heads": (hf.DebertaV2ForTokenClassification, dict(DEBERTA, num_attention_heads=1, position_buckets=16)),
    "modernbert-wide-heads": (hf.ModernBertForTokenClassification, dict(MODERNBERT, num_attention_heads=1)),
    "modernbert-narrow-heads": (hf.ModernBertForSequenceClassification, dict(MODERNBERT, num_attention_heads=4)),
}

LLAMA = dict(BODY, num_attention_heads=4, num_key_value_heads=2, head_dim=16, max_position_embeddings=256,
             pad_token_id=0, bos_token_id=1, eos_token_id=2)
GEMMA = dict(LLAMA, sliding_window=9, layer_types=["sliding_attention", "full_attention"], query_pre_attn_scalar=24,
             rope_parameters=dict(full_attention=dict(rope_type="linear", factor=8.0, rope_theta=1e6),
                                  sliding_attention=dict(rope_type="default", rope_theta=1e4)))
VISION = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=8, patch_size=4)
DECODERS = {
    "llama": (hf.LlamaForCausalLM, dict(LLAMA, num_key_value_heads=4)),
    "llama-narrow-heads": (hf.LlamaForCausalLM, dict(LLAMA, head_dim=8, tie_word_embeddings=True)),
    "llama-3.1": (hf.LlamaForCausalLM, dict(LLAMA, rope_parameters=dict(
        rope_type="llama3", rope_theta=500.0, factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0,
        original_max_position_embeddings=64))),
    "mistral": (hf.MistralForCausalLM, dict(LLAMA, sliding_window=21)),
    "phi-4-mini": (hf.Phi3ForCausalLM, dict(LLAMA, hidden_size=64, original_max_position_embeddings=128, tie_word_embeddings=True,
                                            rope_parameters=dict(
        rope_type="longrope", rope_theta=1e4, partial_rotary_factor=0.75, short_factor=[1, 1.1, 1.2, 1.3, 1.4, 1.5],
        long_factor=[1, 2, 3, 4, 5, 6]))),
    "gemma-3": (hf.Gemma3ForConditionalGeneration,
                dict(text_config=GEMMA, vision_config=VISION, mm_tokens_per_image=4, image_token_index=0,
                     boi_token_index=1, eoi_token_index=2)),
    "qwen2.5": (hf.Qwen2ForCausalLM, LLAMA),
    "qwen3": (hf.Qwen3ForCausalLM, LLAMA),
    "qwen3.5": (hf.Qwen3_5ForCausalLM, dict(
        LLAMA, layer_types=["linear_attention", "full_attention"], linear_num_key_heads=2, linear_num_value_heads=4,
        linear_key_head_dim=8, linear_value_head_dim=12)),
}

TEXTS = [
    "The lighthouse at Skerry Point was first lit in 1871, and it still guides the ferries.",
    "Cafe\u0301 cre\u0300me, \uff76\uff80\uff76\uff85 and a smile \U0001f642:  two spaces,\n\nthen a new paragraph.",
]
REAL_CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REAL_ENCODERS = ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base",
                 "answerdotai/ModernBERT-base"]
REAL_DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def numbers(tensor):
    return [float(f"{value:.6g}") for value in tensor.flatten().tolist()]


def tiny(name, model_class, settings):
    """Every tensor is random, norms and biases too, so that none can be misread unnoticed."""
    torch.manual_seed(0)
    model = model_class(model_class.config_class(**settings)).eval()
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) * 0.15
    model.half().save_pretrained(FIXTURES / name, max_shard_size="25KB" if name == "llama" else "1GB")
    (FIXTURES / name / "generation_config.json").unlink(missing_ok=True)
    return model_class.from_pretrained(FIXTURES / name, dtype=torch.float32).eval()


def random_ids(length):
    return torch.randint(3, VOCABULARY, (length,)).tolist()


def influence(model, prompt, target):
    embedded = model.get_input_embeddings()(torch.tensor([prompt + target])).detach().requires_grad_()
    logits = model(inputs_embeds=embedded).logits[0, len(prompt) - 1 : -1]
    scores = logits.log_softmax(-1)[range(len(target)), target]
    scores.sum().backward()
    norms = embedded.grad[0, : len(prompt)].square().sum(-1)
    return dict(prompt=prompt, target=target, logProbabilities=numbers(scores), norms=numbers(norms))


def training_step(model, ids):
    """The logits after two AdamW steps on half their squared sum."""
    named = [(name, p) for name, p in model.named_parameters() if "word_embeddings" not in name]
    optimiser = torch.optim.AdamW(
        [dict(params=[p for _, p in named if p.dim() > 1]), dict(params=[p for _, p in named if p.dim() == 1], weight_decay=0)],
        lr=1e-3, betas=(0.9, 0.99), weight_decay=0.1)
    for _ in range(2):
        optimiser.zero_grad()
        (model(torch.tensor([ids])).logits.square().sum() / 2).backward()
        torch.nn.utils.clip_grad_norm_([p for _, p in named], 1.0)
        optimiser.step()
    return dict(ids=ids, logits=numbers(model(torch.tensor([ids])).logits))


def real_encoder(name, model_class, read):
    tokenizer, model = hf.AutoTokenizer.from_pretrained(name), model_class.from_pretrained(name, dtype=torch.float32)
    inputs = [tokenizer(text)["input_ids"] for text in TEXTS]
    return [dict(text=text, ids=ids, values=numbers(read(model(torch.tensor([ids]))))) for text, ids in zip(TEXTS, inputs)]


def main():
    shutil.rmtree(FIXTURES, ignore_errors=True)
    expected = dict(encoders={}, decoders={}, realEncoders={})
    for name, (model_class, settings) in ENCODERS.items():
        model = tiny(name, model_class, settings)
        inputs = [random_ids(length) for length in (1, 19, 83)]
        expected["encoders"][name] = [dict(ids=ids, logits=numbers(model(torch.tensor([ids])).logits)) for ids in inputs]
        if name == "bert-token":
            expected["training"] = training_step(model, inputs[1])
    for name, (model_class, settings) in DECODERS.items():
        model = tiny(name, model_class, settings)
        expected["decoders"][name] = [influence(model, random_ids(length), random_ids(3)) for length in (7, 90)]

    for name in REAL_ENCODERS:
        expected["realEncoders"][name] = real_encoder(name, hf.AutoModel, lambda out: out.last_hidden_state[0, :, :8])
    expected["realClassifier"] = dict(
        model=REAL_CLASSIFIER, cases=real_encoder(REAL_CLASSIFIER, hf.AutoModelForSequenceClassification, lambda out: out.logits))

    tokenizer = hf.AutoTokenizer.from_pretrained(REAL_DECODER)
    model = hf.AutoModelForCausalLM.from_pretrained(REAL_DECODER, dtype=torch.float32)
    target = " It was 1871."
    encode = lambda text: tokenizer(text, add_special_tokens=False)["input_ids"]
    chat = [dict(role="user", content="Name three rivers in Europe.")]
    asked = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    reply = model.generate(**asked, max_new_tokens=24, do_sample=False)[0, asked["input_ids"].shape[1] :]
    expected["realDecoder"] = dict(
        model=REAL_DECODER,
        cases=[dict(influence(model, encode(text), encode(target)), text=text, targetText=target) for text in TEXTS],
        chat=dict(messages=chat, ids=asked["input_ids"][0].tolist(), reply=tokenizer.decode(reply, skip_special_tokens=True)))
    (FIXTURES / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
