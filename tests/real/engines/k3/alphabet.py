"""GPT-2's way of spelling any byte as a printable character, which transformers expects of token names."""

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
_CHARACTERS = {byte: chr(byte) for byte in _PRINTABLE} | {
    byte: chr(256 + place) for place, byte in enumerate(_OTHERS)
}
_BYTES = {character: byte for byte, character in _CHARACTERS.items()}


def to_name(token):
    return "".join(_CHARACTERS[byte] for byte in token)


def to_bytes(name):
    return bytes(_BYTES[character] for character in name)
