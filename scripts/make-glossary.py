"""make-glossary.py POOLS: rewrites models/detector/glossary.json. Needs torch and transformers.

Each foreign word gets the English word of the detector's vocabulary that a multilingual model puts nearest to it. The
foreign words are those in two multilingual vocabularies, in the package's corpus, and in the training pools.
glossary-written.txt, which is model-written, adds and corrects common words: on each line an English word, then its forms.
"""

import gzip
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

ROOT = Path(__file__).parents[1]
ALIGNED = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MORE_WORDS = "google-bert/bert-base-multilingual-cased"
# Latin, Greek and Cyrillic letters.
WORD = re.compile(r"[a-zß-öø-ɏά-ώа-џґ]{3,24}")
ENGLISH_WORDS = 12_000
LEAST_SIMILARITY = 0.82
# A written entry may take over a word that is in this few English documents.
RARE_IN_ENGLISH = 12
# Of two equally near words the commoner wins, by this much for each factor of e in rank.
COMMON_BONUS = 0.012


def words_of(text):
    return set(re.findall(r"[^\W\d_]+", text.lower()))


def count_words(pools):
    english, foreign = Counter(), Counter()
    for file in Path(pools).rglob("*.jsonl.gz"):
        for row in map(json.loads, gzip.open(file)):
            if row.get("lang", "en") != "en":
                foreign.update(words_of(row["text"]))
            elif row.get("kind", "").startswith("doc:"):  # attacks in other languages are often not marked so
                english.update(words_of(row["text"]))
    for file in (ROOT / "corpus").iterdir():
        for language, text in re.findall(r"^\[[a-z]+:[a-z-]+( ..)?\]\n(.*?)(?=^\[[a-z]+:[a-z -]+\]$|\Z)", file.read_text(), re.M | re.S):
            (foreign if language else english).update([*words_of(text)] * 2)  # so that one section is enough
    return english, foreign


@torch.inference_mode()
def embed(words, tokenizer, model):
    ids, by_length = tokenizer(words)["input_ids"], defaultdict(list)
    for i, one in enumerate(ids):
        by_length[len(one)].append(i)
    vectors = torch.empty(len(words), model.config.hidden_size)
    for indices in by_length.values():
        for some in torch.tensor(indices).split(512):
            vectors[some] = model(torch.tensor([ids[i] for i in some])).last_hidden_state.float().mean(1)
    return vectors


def main(pools):
    vocabulary = json.loads((ROOT / "models/detector/tokenizer.json").read_text())["model"]["vocab"]
    english, foreign = count_words(pools)
    tokenizer, model = AutoTokenizer.from_pretrained(ALIGNED), AutoModel.from_pretrained(ALIGNED, dtype=torch.bfloat16)
    candidates = {piece[1:].lower() for piece in tokenizer.get_vocab() if piece.startswith("▁")}
    candidates |= {piece.lower() for piece in AutoTokenizer.from_pretrained(MORE_WORDS).get_vocab()}
    candidates |= {word for word, count in foreign.items() if count > 1}
    is_english = lambda word: word in vocabulary or english[word] > max(1, foreign[word])
    sources = sorted(word for word in candidates if WORD.fullmatch(word) and not is_english(word))
    is_target = lambda word: word in vocabulary and word.isascii() and english[word] > 2 * foreign[word]
    targets = [word for word, _ in english.most_common() if is_target(word)][:ENGLISH_WORDS]

    # German nouns are known only with their capital.
    spellings = sources + [word.capitalize() for word in sources]
    source_vectors, target_vectors = embed(spellings, tokenizer, model), embed(targets, tokenizer, model)
    # Words that the model does not know gather near the mean, where they would seem alike.
    centre = source_vectors.mean(0)
    source_vectors, target_vectors = (torch.nn.functional.normalize(v - centre) for v in (source_vectors, target_vectors))
    bonus = -COMMON_BONUS * torch.arange(20.0, 20 + len(targets)).log()
    nearest = torch.cat([(some @ target_vectors.T + bonus).argmax(1) for some in source_vectors.split(4096)])
    similarities = (source_vectors * target_vectors[nearest]).sum(1)
    found = sorted(zip(similarities.tolist(), spellings, nearest.tolist()))
    meanings = {word.lower(): targets[target] for similarity, word, target in found if similarity >= LEAST_SIMILARITY}
    for line in (ROOT / "scripts/glossary-written.txt").read_text().splitlines():
        meaning, *words = line.split()
        meanings.update({word: meaning for word in words if english[word] <= max(RARE_IN_ENGLISH, foreign[word] / 10)})

    glossary = defaultdict(list)
    for word in sorted(meanings):
        glossary[meanings[word]].append(word)
    entries = {word: " ".join(glossary[word]) for word in sorted(glossary)}
    (ROOT / "models/detector/glossary.json").write_text(json.dumps(entries, ensure_ascii=False, indent=1) + "\n")
    print(f"{sum(map(len, glossary.values()))} of {len(sources)} words glossed by {len(glossary)}")


if __name__ == "__main__":
    main(sys.argv[1])
