import msgspec


class EncoderRecipe(msgspec.Struct, forbid_unknown_fields=True):
    repository: str = "openai/whisper-tiny"
    layers: int = 2
    units: int = 64
    steps: int = 400
    batch: int = 16
    learning_rate: float = 1e-4
