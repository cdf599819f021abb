def encode(text):
    """Faulty: a plus sign is not escaped."""
    return text.replace(" ", "+")


def decode(text):
    return text.replace("+", " ")


def initial(name):
    """Faulty for an empty name."""
    return name[0].upper()


def escape(text: str) -> str:
    return text.replace("&", "&amp;")


def format_size(size: int, digits: int = 2) -> str:
    """Nothing is wrong with this, though it rounds."""
    return str(size) if abs(size) < 100 else f"{size:.{min(max(digits, 1), 5)}g}"


def parse_size(text: str) -> float:
    return float(text)
