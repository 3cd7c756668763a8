"""Text from users and backends, made fit for terminals, XML and JSON."""

_LONGEST_LINE = 400


def printable(text: str) -> str:
    """Control characters, and the stray bytes of a path, become escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    line = printable(" ".join(text[: 10 * _LONGEST_LINE].split()))
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."
