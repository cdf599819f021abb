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
