"""A seeded corpus of awkward text for tokenizers: prose, code, white space, emoji and many scripts."""

import random

PROSE = [
    "The",
    "keeper's",
    "log",
    "didn't",
    "mention",
    "it,",
    "but",
    "we'll",
    "see:",
    "THEY'RE",
    "sure",
    "I'VE",
    "read",
    "it,",
    "and",
    "she'd",
    "say",
    "it'ſ",
    "late.",
    "Tides",
    "rose",
    "3.75",
    "m",
    "on",
    "2024-02-29,",
    "1,000,000",
    "litres",
    "in",
    "86400",
    "s",
    "(about",
    "12%);",
    "O'Neill's",
    "naïve",
    "café",
    "shut",
    "at",
    "5pm!",
]
CODE = [
    *("def parseHTTPResponse(self, x=0x1F):", "\n    return {'a': [1, 2]}", "\n\tif (i<=n && !ok) {", "};\n\n"),
    *("// TODO:/\n/", "https://example.com/a?b=1#c", '<div class="x">', "</div>\r\n", "snake_case", "====", "\\n"),
]
SPACES = [*" \t\n\r\x0b\x0c\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u202f\u3000\ufeff", "\r\n", "  ", "    ", " \n "]
EMOJI = ["🦙", "👍🏽", "👩\u200d🔬", "🇳🇴", "❤\ufe0f", "1\ufe0f\u20e3", "\U0001fae9", "\ufffd", "▁", "\x00", "\x04"]
SCRIPTS = [
    *(
        "灯塔在海边。",
        "こんにちは、セカイ",
        "안녕하세요",
        "\u1112\u1161\u11ab\u1100\u1173\u11af",
        "Привет, Ёж",
        "Ὀδυσσεύς",
    ),
    *("مَرْحَبًا ١٢٣", "שָׁלוֹם", "नमस्ते \u0958 १२३", "வணக்கம்", "สวัสดีครับ", "ሰላም", "Tiếng Việt", "İstanbul", "ǅemal", "½Ⅻ²"),
    # Forms that NFC changes, and characters that are new in Unicode 15, 16 and 17.
    *("e\u0301", "a\u0323\u0307", "q\u0307\u0323", "\u212b", "\u0344", "<\u0338", "o" + "\u0301" * 33, "\uf900"),
    *("\U00011f04\U00011f50", "\U00010d4a\U00010d40", "\u1c89\u1c8a", "\U00011db0\U00011de0", "\U000105d2\u0307"),
]
MARKERS = [
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|im_", "<s>", "</s>", "<bos>", "<start_of_turn>", "<think>"),
    *("<left>", "<right>", "<both>", "<both>!", "tide", "café au", "<0x41>", "[INST]"),
]


def character(rng: random.Random) -> str:
    code = rng.randrange(rng.choice([0x80, 0x800, 0x3400, 0x20000, 0x110000]))
    return chr(code) if not 0xD800 <= code < 0xE000 else "?"


def text(rng: random.Random) -> str:
    favourite = rng.choice([PROSE, CODE, SPACES, EMOJI, SCRIPTS, MARKERS])
    parts = []
    for _ in range(rng.randrange(1, 14)):
        source = rng.choice([favourite, favourite, favourite, PROSE, PROSE, CODE, SPACES, EMOJI, SCRIPTS, MARKERS])
        part = rng.choice(source) if rng.random() < 0.9 else character(rng)
        parts += [part * (rng.randrange(2, 9) if rng.random() < 0.04 else 1), rng.choice(["", " "])]
    return "".join(parts)


def corpus(count: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    return ["", " ", "a" * 300, " " * 100 + "x", "\n" * 70, "1234567890" * 9, *(text(rng) for _ in range(count))]
