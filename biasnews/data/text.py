"""Whitespace and sentences."""

import sentencex

# GPT-2 learnt paragraphs with a blank line between them; any other break would flatter fine-tuning.
PARAGRAPH_BREAK = "\n\n"


def one_line(text: str) -> str:
    # No white space but the plain space is printable, and this check is far quicker than splitting.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def tidy_paragraphs(text: str) -> str:
    return PARAGRAPH_BREAK.join(line for line in map(one_line, text.splitlines()) if line)


def article_text(headline: str | None, body: str) -> str:
    """What a scorer reads of an article."""
    return f"{headline}{PARAGRAPH_BREAK}{body}" if headline and body else body


def sentences(text: str) -> list[str]:
    """The sentences with the space after each, so that they join back into the text."""
    spans = sentencex.get_sentence_boundaries("en", text)
    starts = [0, *[span["start_index"] for span in spans if span["text"].strip()][1:]]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def opening(text: str, count: int) -> str:
    return "".join(sentences(text)[:count]).rstrip()
