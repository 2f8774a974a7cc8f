"""Write `notes.db`: 288 short texts and their embeddings, in the layout of Simon Willison's `llm`.

    pip install huggingface_hub numpy onnxruntime "tokenizers>=1"
    python tests/embeddings/make.py

The texts were written for these tests: in each topic, every first sentence is paired with every
second one. The model is all-MiniLM-L6-v2 (sentence-transformers, Apache 2.0), in Xenova's ONNX
export. The `queries` table has one more text for each topic.
"""

import hashlib
import json
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
# By topic: first sentences, second sentences and a query.
TOPICS = {
    "baking": (
        "Knead the dough until it is smooth|The sourdough starter doubled overnight|Cream the "
        "butter with the sugar|Fold the egg whites into the batter|Roll the pastry thin on a "
        "floured board|Rye flour makes a dense loaf",
        "Bake in a hot oven until golden|Let the bread cool before slicing|A pinch of salt "
        "improves the crust|Dust the cake with cocoa|Too much yeast spoils the flavour|Line the "
        "tin with baking paper",
        "How long should bread rise before it goes in the oven?",
    ),
    "astronomy": (
        "The telescope tracked a faint comet|A distant galaxy bends the light behind it|Jupiter "
        "rose with four moons in a row|The star collapsed into a black hole|A total eclipse "
        "revealed the corona|The probe entered orbit around Mars",
        "Astronomers measured its spectrum|The night sky was dark and steady|Its light left "
        "long before we saw it|The observatory published new images|Gravity explains the "
        "motion|Another planet may lie further out",
        "Which planets can be seen with a small telescope?",
    ),
    "football": (
        "The striker scored in the last minute|The goalkeeper saved a penalty|The referee showed "
        "a red card|A corner kick found the captain|The winger was caught offside|The coach "
        "changed formation at half time",
        "The home fans sang in the stadium|The match ended in a draw|The club stays top of the "
        "league|The team reached the cup final|Two defenders left the pitch injured|The season "
        "has three games left",
        "Who scored the winning goal in the final?",
    ),
    "finance": (
        "The central bank raised interest rates|Shares fell after weak earnings|Inflation slowed "
        "for a third month|The company issued new bonds|Mortgage lending dropped sharply|The "
        "currency weakened against the dollar",
        "Investors moved their money to safer assets|Analysts cut their profit forecasts|The "
        "stock market closed lower|Savers will earn a higher yield|Economists fear a "
        "recession|The budget deficit is widening",
        "Is it a good time to invest in government bonds?",
    ),
    "gardening": (
        "Prune the roses in late winter|Sow the tomato seeds under glass|Spread compost over the "
        "beds|Plant tulip bulbs in autumn|Slugs have eaten the young lettuce|The apple tree is "
        "covered in blossom",
        "Water the roots in dry weather|Keep the soil free of weeds|A late frost can kill the "
        "seedlings|Bees will visit the flowers|Mulch keeps the ground moist|Choose a sunny corner "
        "of the garden",
        "What vegetables grow well in clay soil?",
    ),
    "medicine": (
        "The patient arrived with a high fever|The surgeon repaired a heart valve|A blood test "
        "showed low iron|The vaccine trial enrolled older adults|The scan found a small "
        "fracture|Antibiotics cleared the infection",
        "The doctor adjusted the dose|Nurses checked for side effects|Recovery in hospital took "
        "a week|The symptoms have not returned|The clinic booked another examination|Early "
        "diagnosis improves the outcome",
        "What is the treatment for a chest infection?",
    ),
    "databases": (
        "The query scans the whole table|An index speeds up the join|The transaction was rolled "
        "back|A migration added two columns|The replica lags behind the server|A foreign key "
        "rejected the insert",
        "The database log shows a deadlock|Restore the backup before retrying|The SQL planner "
        "needs fresh statistics|Duplicate rows must be deleted|The schema is kept in version "
        "control|Caching hides most of the latency",
        "Why is my SQL query so slow?",
    ),
    "music": (
        "The orchestra opened with a slow symphony|The guitarist tuned down a semitone|A choir "
        "sang in four parts|The pianist improvised over the chords|The drummer doubled the "
        "tempo|The band recorded a new album",
        "The melody returns in a minor key|The concert ended with an encore|The violins carried "
        "the harmony|The rhythm comes from early jazz|The composer rewrote the last "
        "movement|The song needs another rehearsal",
        "How do I learn to play chords on the piano?",
    ),
}
SCHEMA = """
pragma page_size = 16384;
create table collections (id integer primary key, name text, model text);
insert into collections values (1, 'notes', 'sentence-transformers/all-MiniLM-L6-v2');
create table embeddings (
  collection_id integer references collections (id), id text, embedding blob, content text,
  content_blob blob, content_hash blob, metadata text, updated integer,
  primary key (collection_id, id)
);
create table queries (topic text primary key, content text, embedding blob);
"""


def embed_texts(texts):
    """Mean-pooled and normalised, as sentence-transformers does. One float32 BLOB for each."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    encoder = tokenizer.compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    for text in texts:
        ids = np.array([encoder.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = session.run(None, inputs)[0][0].mean(axis=0)
        yield (vector / np.linalg.norm(vector)).astype("<f4").tobytes()


def main():
    notes = [
        (topic, f"{first}. {second}.")
        for topic, (firsts, seconds, _query) in TOPICS.items()
        for first, second in product(firsts.split("|"), seconds.split("|"))
    ]
    queries = [query for _firsts, _seconds, query in TOPICS.values()]
    vectors = list(embed_texts([*(text for _topic, text in notes), *queries]))
    path = Path(__file__).parent / "notes.db"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(SCHEMA)
        for index, (topic, text) in enumerate(notes):
            digest, metadata = hashlib.md5(text.encode()).digest(), json.dumps({"topic": topic})
            connection.execute(
                "insert into embeddings values (1, ?, ?, ?, null, ?, ?, 1700000000)",
                [f"note-{index + 1}", vectors[index], text, digest, metadata],
            )
        rows = zip(TOPICS, queries, vectors[len(notes) :], strict=True)
        connection.executemany("insert into queries values (?, ?, ?)", rows)


if __name__ == "__main__":
    main()
